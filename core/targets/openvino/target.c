#include "core/targets/target.h"

#include "core/targets/openvino/openvino.h"
#include "core/targets/ort/ort.h"

#include <glib/gi18n-lib.h>

static const QsPass *const stripping[] = {&qs_openvino_strip_qdq, NULL};

static const QsStage stages[] = {QS_ORT_BASIC_STAGES, {stripping, 1}, {NULL}};

const QsTarget qs_target_openvino_npu = {"openvino-npu", N_("OpenVINO · NPU"), .stages = stages,
                                         .keeps_qdq = TRUE};
