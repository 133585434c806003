#include "core/engines/choice.h"

#include "core/graph/counted.h"

const QsEngineKind *const qs_engine_kinds[] = {&qs_engine_builtin, &qs_engine_ort,
                                               &qs_engine_openvino, NULL};
const char qs_engine_names[] = "auto|builtin|ort|openvino";

const QsEngineKind *
qs_engine_kind_find(const char *name)
{
  const QsEngineKind *const *row = qs_engine_kinds;

  while (*row && g_strcmp0((*row)->name, name) != 0)
    row++;
  return *row;
}

QsEngineChoice *
qs_engine_choice_new(const QsEngineChoice *wanted)
{
  QsEngineChoice *choice = g_atomic_rc_box_new(QsEngineChoice);

  *choice = (QsEngineChoice){wanted->kind, g_strdup(wanted->library), g_strdup(wanted->via),
                             g_strdup(wanted->provider), wanted->timeout_s};
  return choice;
}

static void
clear_choice(QsEngineChoice *choice)
{
  g_free(choice->library);
  g_free(choice->via);
  g_free(choice->provider);
}

QS_DEFINE_COUNTED(QsEngineChoice, qs_engine_choice, clear_choice)
