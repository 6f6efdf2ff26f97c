# No cluster: one core of this process.
kind: serial
