#include "app/ui/model/engines.h"

#include <glib/gi18n.h>

#include "app/ui/settings.h"
#include "core/engines/machine.h"

#define AUTOMATIC "auto"

struct QsEngines {
  QsContext context;
  const char *name;    /* static */
  QsEngineChoice *own; /* (nullable) */
  GArray *found;       /* (nullable): of QsEngineInfo */
};

static const char *
null_if_empty(const char *text)
{
  return *text ? text : NULL;
}

/* Returns: (nullable) (transfer full) */
static QsEngineChoice *
recall_own(GSettings *settings)
{
  g_autoptr(GVariant) value = g_settings_get_value(settings, "own-engine");
  const char *kind, *library, *via, *provider;

  g_variant_get(value, "(&s&s&s&s)", &kind, &library, &via, &provider);
  if (!qs_engine_kind_find(kind))
    return NULL;
  return qs_engine_choice_new(
      &(QsEngineChoice){qs_engine_kind_find(kind), (char *)null_if_empty(library),
                        (char *)null_if_empty(via), (char *)null_if_empty(provider)});
}

static void
memorize_own(const QsEngineChoice *own)
{
  g_autoptr(GSettings) settings = qs_settings_new();

  if (settings)
    g_settings_set(settings, "own-engine", "(ssss)", own->kind->name,
                   own->library ? own->library : "", own->via ? own->via : "",
                   own->provider ? own->provider : "");
}

/* Any name that leads nowhere means “auto”. */
static void
apply(QsEngines *self, const char *name)
{
  const QsEngineKind *kind = qs_engine_kind_find(name);
  gboolean is_own = self->own && g_str_equal(name, QS_OWN_ENGINE);
  g_autoptr(QsEngineChoice) choice =
      is_own ? qs_engine_choice_ref(self->own) : qs_engine_choice_new(&(QsEngineChoice){kind});

  self->name = is_own ? QS_OWN_ENGINE : kind ? kind->name : AUTOMATIC;
  qs_document_set_engine(self->context.document, choice);
}

QsEngines *
qs_engines_new(const QsContext *context)
{
  QsEngines *self = g_memdup2(&(QsEngines){*context}, sizeof(QsEngines));
  g_autoptr(GSettings) settings = qs_settings_new();
  g_autofree char *name = settings ? g_settings_get_string(settings, "engine") : NULL;

  self->own = settings ? recall_own(settings) : NULL;
  apply(self, name ? name : AUTOMATIC);
  return self;
}

void
qs_engines_free(QsEngines *self)
{
  g_clear_pointer(&self->own, qs_engine_choice_unref);
  g_clear_pointer(&self->found, g_array_unref);
  g_free(self);
}

void
qs_engines_choose(QsEngines *self, const char *name)
{
  g_autoptr(GSettings) settings = qs_settings_new();

  apply(self, name);
  if (settings)
    g_settings_set_string(settings, "engine", self->name);
}

/* What fails here is for the job that needs an engine to report. */
static gpointer
find(const QsTask *task, const QsJob *job, GError **error)
{
  GArray *found = qs_engines_find(NULL, job, NULL);

  return found ? found : g_array_new(FALSE, FALSE, sizeof(QsEngineInfo));
}

static void
accept_found(gpointer owner, const QsTask *task, gpointer found)
{
  QsEngines *self = owner;

  g_clear_pointer(&self->found, g_array_unref);
  self->found = g_array_ref(found);
  qs_notify(self->context.notifier, QS_CHANGE_ENGINES);
}

static const QsJobType find_job = {
    .run = find,
    .accept = accept_found,
    .free_result = (GDestroyNotify)g_array_unref,
    .outlives_model = TRUE,
    .is_unnoticed = TRUE,
};

void
qs_engines_search(QsEngines *self)
{
  if (!qs_jobs_find(self->context.jobs, &find_job))
    qs_jobs_start(self->context.jobs, &find_job, self, NULL, NULL);
}

void
qs_engines_follow(QsEngines *self, guint changes)
{
  if (!self->found && !self->context.project->engine->kind)
    qs_engines_search(self);
}

typedef struct {
  QsEngineInfo info;
  const QsTarget *target; /* (nullable): that of its machine, if the default does not fit */
} Contact;

static gpointer
try_engine(const QsTask *task, const QsJob *job, GError **error)
{
  const QsConfig *config = task->project.config;
  g_autoptr(QsEngine) engine = qs_engine_open(task->request, &config->parsed_target, job, error);

  if (!engine)
    return NULL;

  Contact contact = {*qs_engine_info(engine)};
  if (!config->target && !qs_engine_find_target(task->request, &contact.target, job, error))
    return NULL;
  return g_memdup2(&contact, sizeof contact);
}

static void
accept_contact(gpointer owner, const QsTask *task, gpointer result)
{
  QsEngines *self = owner;
  const Contact *contact = result;
  g_autofree char *title = qs_engine_info_dup_title(&contact->info);
  g_autofree char *text = g_strdup_printf(_("The engine is %s, on %s"), title, contact->info.cpu);

  g_clear_pointer(&self->own, qs_engine_choice_unref);
  self->own = qs_engine_choice_ref(task->request);
  memorize_own(self->own);
  qs_engines_choose(self, QS_OWN_ENGINE);
  if (contact->target && !self->context.project->config->target) {
    QsConfig *config = qs_config_copy(self->context.project->config);
    qs_config_set_target(config, contact->target->name);
    qs_document_edit(self->context.document, config);
  }
  qs_notify_success(self->context.notifier, text);
}

static const QsJobType try_job = {
    .run = try_engine,
    .accept = accept_contact,
    .free_result = g_free,
    .free_request = (GDestroyNotify)qs_engine_choice_unref,
    .failure = N_("Cannot Use the Engine"),
    .activity = QS_ACTIVITY_CONNECTING,
};

void
qs_engines_try(QsEngines *self, const QsEngineChoice *wanted)
{
  qs_jobs_start(self->context.jobs, &try_job, self, NULL, qs_engine_choice_new(wanted));
}

/* As qs_engine_open() decides. Returns: (nullable) */
static const QsEngineKind *
expect_kind(const QsEngines *self)
{
  const QsProject *project = self->context.project;
  const QsTarget *target = project->config->parsed_target.target;

  if (project->engine->kind || !self->found)
    return project->engine->kind;
  for (guint i = 0; i < self->found->len; i++) {
    const QsEngineInfo *info = &g_array_index(self->found, QsEngineInfo, i);
    if (info->kind == qs_engine_kind_find(target->engine) && qs_machine_fits(info->machine, target))
      return info->kind;
  }
  return &qs_engine_builtin;
}

void
qs_engines_describe(const QsEngines *self, QsState *state)
{
  state->engines = (QsEngineState){self->name, expect_kind(self), self->own, self->found};
}
