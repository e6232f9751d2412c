#pragma once

#include <string>

#include "etforge/analysis/calibrate/calibration.h"

namespace etforge::api {

std::string calibration_text(const Calibration& result);

}  // namespace etforge::api
