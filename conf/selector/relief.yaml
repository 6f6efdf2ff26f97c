# Relief: contrasts each row with its one nearest hit and miss, on squared differences.
_target_: featsweep.Relief
n_samples: null
device: cpu
