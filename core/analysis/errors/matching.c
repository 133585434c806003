#include "core/analysis/errors/matching.h"
