#pragma once

#include "core/passes/common/matching.h"
