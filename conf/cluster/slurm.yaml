# Workers from a SLURM queue, as many as the work can use, behind TLS.
kind: slurm
queue: null
cores: 4          # for each job, one worker on each
memory: 16GB      # for each job
walltime: "01:00:00"
min_jobs: 0
max_jobs: 8
wait: 86400       # seconds to wait for a worker
options: {}       # passed on to dask-jobqueue
