# What each feature alone tells about the class, in bits.
_target_: featsweep.InformationGain
measure: gain  # or gain_ratio, symmetrical_uncertainty
numeric: threshold  # one best cut, or mdl: as many as Fayyad and Irani's rule accepts
