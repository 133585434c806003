/* Giving nodes a precision. For very many, that takes a thread. */
#include "app/ui/model/session-private.h"

#define MANY 5000

typedef struct {
  GArray *nodes; /* of QsHandle */
  QsPrecision precision;
} Request;

static void
clear_request(gpointer request)
{
  g_array_unref(((Request *)request)->nodes);
}

static QsConfig *
copy_with(const QsConfig *config, const QsModel *model, const Request *request)
{
  QsConfig *copy = qs_config_copy(config);

  qs_config_choose(copy, model->graph, request->nodes, request->precision);
  return copy;
}

static void
choose_now(QsSession *self, const Request *request)
{
  qs_session_edit(self, copy_with(self->state.config, self->state.model, request));
}

static gpointer
choose(const QsWorkInput *input, const QsJob *job, GError **error)
{
  QsConfig *config = copy_with(input->config, input->model, input->request);

  return g_memdup2(&config, sizeof(gpointer));
}

static void
free_choice(gpointer result)
{
  g_clear_pointer((QsConfig **)result, qs_config_unref);
  g_free(result);
}

/* An edit that came in between is not lost. */
static guint
accept_choice(QsSession *self, const QsWorkInput *input, gpointer result)
{
  if (input->config != self->state.config)
    choose_now(self, input->request);
  else
    qs_session_edit(self, g_steal_pointer((QsConfig **)result));
  return 0;
}

static const QsWorkType choose_work = {
    .slot = QS_SLOT_CHOOSE,
    .run = choose,
    .free_result = free_choice,
    .accept = accept_choice,
};

void
qs_session_choose(QsSession *self, const GtkBitset *nodes, QsPrecision precision)
{
  Request request = {qs_list_handles(nodes), precision};

  if (self->works[QS_SLOT_CHOOSE])
    choose_now(self, qs_work_get_input(self->works[QS_SLOT_CHOOSE])->request);
  qs_session_abandon(self, QS_SLOT_CHOOSE);
  if (request.nodes->len + self->state.config->nodes->len > MANY) {
    qs_session_start_with(self, &choose_work,
                          (QsWorkInput){.request = g_atomic_rc_box_dup(sizeof request, &request),
                                        .clear_request = clear_request});
  } else {
    choose_now(self, &request);
    clear_request(&request);
  }
  qs_session_emit_changed(self, 0);
}
