# Select on all rows. There is no held-out score.
method: none
