/* Whether an engine runs where a target would. */
#pragma once

#include "core/engines/choice.h"
#include "core/targets/target.h"

/* @machine: as uname gives it */
static inline gboolean
qs_machine_is_arm(const char *machine)
{
  return g_str_has_prefix(machine, "aarch64") || g_str_has_prefix(machine, "arm");
}

/* Only ONNX Runtime has a target for each kind of processor. */
static inline gboolean
qs_machine_fits(const char *machine, const QsTarget *target)
{
  return qs_engine_kind_find(target->engine) != &qs_engine_ort ||
         !target->is_arm == !qs_machine_is_arm(machine);
}
