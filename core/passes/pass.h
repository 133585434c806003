#pragma once

#include "core/graph/graph.h"

typedef struct QsStage QsStage;
