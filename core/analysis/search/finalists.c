#include "core/analysis/search/finalists.h"

#include "core/analysis/common/configured-model.h"

/* The standard error of a speed-up, as a share of it, and the time that it may take. */
#define ERROR_TO_RANK 0.02
#define MS_TO_RANK 300.0
#define ERROR_TO_PROMISE 0.01
#define MS_TO_PROMISE 1500.0

typedef struct {
  QsConfig *config;
  QsEngineSession *session; /* (nullable) */
} Loaded;

struct QsFinalists {
  QsEngine *engine;
  const QsModel *model;
  GPtrArray *feeds;
  guint n_threads;
  Loaded start, rival;
  double start_ms;
};

static void
unload(Loaded *loaded)
{
  g_clear_pointer(&loaded->session, qs_engine_session_free);
}

QsEngineSession *
qs_finalists_load(QsFinalists *self, const QsConfig *config, const QsJob *job, GError **error)
{
  Loaded *loaded = qs_config_equal(config, self->start.config) ? &self->start : &self->rival;

  if (!loaded->config || !qs_config_equal(config, loaded->config)) {
    unload(loaded);
    g_clear_pointer(&loaded->config, qs_config_unref);
    loaded->config = qs_config_copy(config);
  }
  if (!loaded->session) {
    g_autoptr(QsConfigured) configured = qs_model_apply_calibrated(self->model, config, job, error);
    if (configured)
      loaded->session = qs_engine_load(self->engine, self->model, configured->graph,
                                       self->n_threads, 0, job, error);
  }
  return loaded->session;
}

QsFinalists *
qs_finalists_new(QsEngine *engine, const QsModel *model, const QsConfig *start, GPtrArray *feeds,
                 guint n_threads, const QsJob *job, GError **error)
{
  g_autoptr(QsFinalists) self = g_new(QsFinalists, 1);
  double run_ms[2];

  *self = (QsFinalists){engine, model, feeds, n_threads, {qs_config_copy(start)}};
  if (!qs_finalists_load(self, start, job, error) ||
      !qs_engine_session_time(self->start.session, feeds, G_N_ELEMENTS(run_ms), run_ms, job, error))
    return NULL;
  self->start_ms = run_ms[1];
  return g_steal_pointer(&self);
}

void
qs_finalists_free(QsFinalists *self)
{
  unload(&self->rival);
  unload(&self->start);
  g_clear_pointer(&self->rival.config, qs_config_unref);
  qs_config_unref(self->start.config);
  g_free(self);
}

double
qs_finalists_start_ms(const QsFinalists *self)
{
  return self->start_ms;
}

static gboolean
run_race(QsFinalists *self, const QsConfig *config, gboolean is_final, QsRace *race,
         const QsJob *job, GError **error)
{
  QsEngineSession *start = qs_finalists_load(self, self->start.config, job, error);
  QsEngineSession *rival = start ? qs_finalists_load(self, config, job, error) : NULL;

  if (!rival ||
      !qs_race_sessions(start, rival, self->feeds, is_final ? ERROR_TO_PROMISE : ERROR_TO_RANK,
                        is_final ? MS_TO_PROMISE : MS_TO_RANK, race, job, error))
    return FALSE;
  self->start_ms = race->first_ms;
  return TRUE;
}

gboolean
qs_finalists_race(QsFinalists *self, const QsConfig *config, gboolean is_final, QsRace *race,
                  const QsJob *job, GError **error)
{
  g_autoptr(GError) failure = NULL;

  if (run_race(self, config, is_final, race, job, &failure))
    return TRUE;
  if (!g_error_matches(failure, QS_ERROR, QS_ERROR_ENGINE)) {
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
  }
  /* The sessions may have been lost in a crash on something else. */
  unload(&self->rival);
  unload(&self->start);
  return run_race(self, config, is_final, race, job, error);
}

gboolean
qs_race_is_final(const QsRace *race)
{
  return race->error < ERROR_TO_PROMISE;
}
