#include "system.h"

#include "runtime.h"

const Runtime *const runtimes[] = {&runtime_ort, &runtime_openvino, NULL};
