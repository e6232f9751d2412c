#pragma once

#include "etforge/analysis/calibrate/calibration.h"
#include "etforge/analysis/calibrate/samples.h"

namespace etforge {

// Chooses the samples for each fit parameter, and fits `calibration.system` to them.
void fit_system(const Samples& samples, Calibration& calibration);

}  // namespace etforge
