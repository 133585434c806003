#include "app/ui/model/document.h"

#include "app/ui/model/work.h"

#define DEFAULT_MAX_SAMPLES 32

struct QsDocument {
  QsNotifier *notifier;
  QsProject project;
  QsHistory *history;
};

QsDocument *
qs_document_new(QsNotifier *notifier)
{
  QsDocument *self = g_new(QsDocument, 1);
  QsConfig *config = qs_config_new();

  *self = (QsDocument){notifier,
                       {.config = config, .max_samples = DEFAULT_MAX_SAMPLES, .n_threads = 1},
                       qs_history_new(qs_config_ref(config))};
  return self;
}

void
qs_document_free(QsDocument *self)
{
  qs_release_later(g_steal_pointer(&self->project.model), (GDestroyNotify)qs_model_unref);
  qs_project_clear(&self->project);
  qs_history_free(self->history);
  g_free(self);
}

const QsProject *
qs_document_get_project(const QsDocument *self)
{
  return &self->project;
}

const QsHistory *
qs_document_get_history(const QsDocument *self)
{
  return self->history;
}

void
qs_document_set_model(QsDocument *self, QsModel *model)
{
  g_clear_pointer(&self->project.samples, qs_samples_unref);
  qs_release_later(self->project.model, (GDestroyNotify)qs_model_unref);
  self->project.model = qs_model_ref(model);
  qs_notify(self->notifier, QS_CHANGE_ALL);
}

void
qs_document_set_samples(QsDocument *self, QsSamples *samples)
{
  g_clear_pointer(&self->project.samples, qs_samples_unref);
  self->project.samples = samples ? qs_samples_ref(samples) : NULL;
  qs_notify(self->notifier, QS_CHANGE_SAMPLES | QS_CHANGE_OPTIONS);
}

void
qs_document_set_max_samples(QsDocument *self, guint max_samples)
{
  self->project.max_samples = max_samples;
  qs_notify(self->notifier, QS_CHANGE_OPTIONS);
}

void
qs_document_set_threads(QsDocument *self, guint n_threads)
{
  self->project.n_threads = n_threads;
  qs_notify(self->notifier, QS_CHANGE_OPTIONS);
}

void
qs_document_set_emulation(QsDocument *self, gboolean emulates_saturation)
{
  self->project.emulates_saturation = emulates_saturation;
  qs_notify(self->notifier, QS_CHANGE_OPTIONS);
}

static void
follow_history(QsDocument *self)
{
  const QsConfig *config = qs_history_current(self->history);
  gboolean has_other_reference = config->reference_model != self->project.config->reference_model;

  qs_project_take_config(&self->project, qs_config_ref(config));
  qs_notify(self->notifier,
            QS_CHANGE_CONFIG | QS_CHANGE_EDIT | (has_other_reference ? QS_CHANGE_OPTIONS : 0));
}

void
qs_document_start_over(QsDocument *self, QsConfig *config)
{
  qs_history_free(self->history);
  self->history = qs_history_new(config);
  follow_history(self);
}

void
qs_document_edit(QsDocument *self, QsConfig *config)
{
  if (qs_config_equal(config, self->project.config)) {
    qs_config_unref(config);
    return;
  }
  qs_history_push(self->history, config);
  follow_history(self);
}

void
qs_document_amend(QsDocument *self, QsConfig *config)
{
  qs_history_amend(self->history, config);
  follow_history(self);
}

void
qs_document_step(QsDocument *self, int steps)
{
  qs_history_move(self->history, steps);
  follow_history(self);
}

void
qs_document_mark_saved(QsDocument *self, const QsConfig *config)
{
  qs_history_mark_saved(self->history, config);
  qs_notify(self->notifier, QS_CHANGE_CONFIG);
}
