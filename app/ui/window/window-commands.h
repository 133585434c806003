/* The window's actions, as tables: what each does, and what it needs to be enabled. */
#pragma once

#include "app/ui/window/window.h"

typedef enum {
  QS_NEEDS_MODEL = 1 << 0, /* the others imply it */
  QS_NEEDS_NO_JOB = 1 << 1,
  QS_NEEDS_JOB = 1 << 2,
  QS_NEEDS_SETTLED = 1 << 3,
  QS_NEEDS_READY = QS_NEEDS_NO_JOB | QS_NEEDS_SETTLED,
  QS_NEEDS_NO_SAVING = 1 << 4,
  QS_NEEDS_UNDO = 1 << 5,
  QS_NEEDS_REDO = 1 << 6,
  QS_NEEDS_SAMPLES = 1 << 7,
  QS_NEEDS_LABELS = 1 << 8,
  QS_NEEDS_REFERENCE = 1 << 9,
  QS_NEEDS_INSPECTION = 1 << 10,
  QS_NEEDS_RANGES = 1 << 11, /* INT8 has all that it asks for */
  QS_NEEDS_PROFILE = 1 << 12,
  QS_NEEDS_TENSOR = 1 << 13,
  QS_NEEDS_CURSOR = 1 << 14,
  QS_NEEDS_SIDE = 1 << 15,
} QsNeeds;

typedef struct {
  const char *name; /* not yet translated */
  const char *suffixes[48];
} QsFileKind;

extern const QsFileKind qs_model_files, qs_config_files, qs_sample_files, qs_label_files,
    qs_json_files;

/* The question for a file. One of the functions gets the answer. */
typedef struct {
  const char *title;      /* not yet translated */
  const QsFileKind *kind; /* (nullable): NULL for a folder */
  const char
      *ending; /* (nullable): it is to be written, by default as the model's name with this */
  void (*to_window)(QsWindow *self, const char *path);
  void (*to_session)(QsSession *session, const char *path);
  gboolean starts_job;
} QsFilePrompt;

typedef void (*QsCommandFunc)(QsWindow *self, GVariant *parameter);

/* It has either @run or @prompt. */
typedef struct {
  const char *name;
  QsNeeds needs;
  QsCommandFunc run;
  const char *parameter_type; /* (nullable) */
  const char *state;          /* (nullable): the first, as text */
  QsFilePrompt prompt;
  gboolean (*is_possible)(const QsState *state); /* (nullable): asked once @needs are met */
} QsWindowCommand;

/* @commands: static, and ended by one without a name */
void qs_window_add_commands(QsWindow *self, const QsWindowCommand *commands);
void qs_window_enable_commands(QsWindow *self);
/* Returns: (transfer none) */
GSimpleAction *qs_window_find_action(QsWindow *self, const char *name);
void qs_window_set_state(QsWindow *self, const char *action, GVariant *state);

/* Starts in the folder of the config or the model. @prompt: static */
void qs_window_prompt(QsWindow *self, const QsFilePrompt *prompt);
