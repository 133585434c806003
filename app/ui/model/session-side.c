/* The graph that is shown beside the model's. */
#include "app/ui/model/session-private.h"

#include <glib/gi18n.h>

#include "core/formats/onnx/onnx.h"
#include "core/graph/body.h"

/* What is wanted there. Pointers may be NULL. */
typedef struct {
  QsSideKind kind;
  QsModel *model;
  QsComparison *comparison; /* (nullable): one that still holds */
  char *title;
  QsSide *outer;
} Request;

static void
clear_side(gpointer data)
{
  QsSide *side = data;

  g_clear_pointer(&side->diagram, qs_diagram_unref);
  g_clear_pointer(&side->comparison, qs_comparison_unref);
  g_clear_pointer(&side->outer, qs_side_unref);
  g_free(side->title);
}

void
qs_side_unref(QsSide *side)
{
  g_atomic_rc_box_release_full(side, clear_side);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsSide, qs_side_unref)

static void
clear_request(gpointer data)
{
  Request *request = data;

  g_clear_pointer(&request->model, qs_model_unref);
  g_clear_pointer(&request->comparison, qs_comparison_unref);
  g_clear_pointer(&request->outer, qs_side_unref);
  g_free(request->title);
}

static QsComparison *
compare(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const Request *request = input->request;
  g_autoptr(QsModel) other = NULL;

  if (request->comparison)
    return qs_comparison_ref(request->comparison);
  if (request->kind == QS_SIDE_TARGET)
    return qs_compare_with_target(input->model, input->config, job, error);
  other = request->model ? qs_model_ref(request->model) : qs_onnx_read(input->path, job, error);
  return other ? qs_compare_models(input->model, input->config, other, job, error) : NULL;
}

static gpointer
draw_side(const QsWorkInput *input, const QsJob *job, GError **error)
{
  const Request *request = input->request;
  g_autoptr(QsSide) side = g_atomic_rc_box_new0(QsSide);
  QsFolding folding = input->folding;

  side->kind = request->kind;
  side->title = g_strdup(request->title);
  side->outer = request->outer ? g_atomic_rc_box_acquire(request->outer) : NULL;
  if (request->kind != QS_SIDE_SUBGRAPH && !(side->comparison = compare(input, job, error)))
    return NULL;
  /* A Q or DQ that the target leaves is a step that it runs. */
  folding.qdq &= request->kind != QS_SIDE_TARGET;
  side->diagram = qs_diagram_new(side->comparison ? side->comparison->second.model : request->model,
                                 &folding, job, error);
  return side->diagram ? g_steal_pointer(&side) : NULL;
}

/* @side: (nullable) (transfer none) */
static guint
accept_side(QsSession *self, const QsWorkInput *input, gpointer side)
{
  QsSide *old = self->state.side;

  self->state.side = side ? g_atomic_rc_box_acquire(side) : NULL;
  self->state.side_cursor = QS_NO_HANDLE;
  g_clear_pointer(&old, qs_side_unref);
  return QS_CHANGE_SIDE | QS_CHANGE_SELECTION;
}

static const QsWorkType side_work = {
    .slot = QS_SLOT_SIDE,
    .run = draw_side,
    .free_result = (GDestroyNotify)qs_side_unref,
    .accept = accept_side,
    .failure = N_("Cannot Show the Graph"),
};

/* @request: borrowed. @path: (nullable) */
static void
start_side(QsSession *self, Request request, const char *path)
{
  if (request.model)
    qs_model_ref(request.model);
  if (request.comparison)
    qs_comparison_ref(request.comparison);
  if (request.outer)
    request.outer = g_atomic_rc_box_acquire(request.outer);
  request.title = g_strdup(request.title);
  qs_session_start_with(self, &side_work,
                        (QsWorkInput){.path = (char *)path,
                                      .request = g_atomic_rc_box_dup(sizeof request, &request),
                                      .clear_request = clear_request});
}

static void
redraw(QsSession *self, const QsSide *side)
{
  start_side(
      self, (Request){side->kind, side->diagram->model, side->comparison, side->title, side->outer},
      NULL);
}

void
qs_session_renew_side(QsSession *self)
{
  if (self->state.side && !self->works[QS_SLOT_SIDE])
    redraw(self, self->state.side);
}

void
qs_session_renew_comparison(QsSession *self)
{
  const QsSide *side = self->state.side;
  const QsWorkInput *input =
      self->works[QS_SLOT_SIDE] ? qs_work_get_input(self->works[QS_SLOT_SIDE]) : NULL;
  const Request *asked = input ? input->request : NULL;

  if (asked && asked->kind != QS_SIDE_SUBGRAPH) {
    g_autofree char *path = g_strdup(input->path);
    start_side(self, (Request){asked->kind, asked->model, .title = asked->title}, path);
  } else if (!asked && side && side->comparison) {
    start_side(self, (Request){side->kind, side->diagram->model, .title = side->title}, NULL);
  }
}

void
qs_session_show_target(QsSession *self)
{
  start_side(self, (Request){QS_SIDE_TARGET, .title = _("What the target runs")}, NULL);
  qs_session_emit_changed(self, 0);
}

void
qs_session_show_model(QsSession *self, const char *path)
{
  QsModel *reference = path ? NULL : self->state.options.reference;
  g_autofree char *name = g_filename_display_basename(path ? path : reference->path);

  start_side(self, (Request){QS_SIDE_MODEL, reference, .title = name}, path);
  qs_session_emit_changed(self, 0);
}

void
qs_session_show_body(QsSession *self, const QsNode *node, guint index)
{
  QsSide *outer = node->graph != self->state.model->graph ? self->state.side : NULL;
  g_autoptr(QsModel) body = NULL;
  g_autofree char *title = NULL;

  if (index >= qs_node_n_bodies(node))
    return;
  /* Translators: a subgraph or function, and the id of its node. */
  title = g_strdup_printf(_("%s of %s"), qs_node_body_name(node, index), node->id);
  body = qs_model_new(title, qs_node_open_body(node, index));
  start_side(self, (Request){QS_SIDE_SUBGRAPH, body, NULL, title, outer}, NULL);
  qs_session_emit_changed(self, 0);
}

void
qs_session_close_side(QsSession *self, gboolean goes_back)
{
  qs_session_abandon(self, QS_SLOT_SIDE);

  guint changes =
      accept_side(self, NULL, goes_back && self->state.side ? self->state.side->outer : NULL);
  /* The config may have changed while a subgraph covered it. */
  qs_session_renew_comparison(self);
  qs_session_emit_changed(self, changes);
}

void
qs_session_select_in_side(QsSession *self, QsHandle node)
{
  const QsComparison *comparison = self->state.side->comparison;
  QsHandle partner =
      comparison && node != QS_NO_HANDLE ? comparison->second.partners[node] : QS_NO_HANDLE;

  if (comparison)
    qs_session_select_one(self, partner, TRUE);
  self->state.side_cursor = node;
  qs_session_emit_changed(self, QS_CHANGE_SELECTION);
}
