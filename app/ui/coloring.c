#include "app/ui/coloring.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/format.h"
#include "app/ui/palette.h"
#include "app/ui/widgets.h"
#include "core/graph/qdq.h"
#include "core/graph/text.h"
#include "core/passes/edit.h"

/* The ends of the error scale. */
#define HARMLESS_DB 50.0
#define RUINOUS_DB 10.0
#define MAX_SCOPE_CHARS 18
#define HEAT_LEVELS 16

typedef struct {
  QsColoring coloring;
  const QsState *state;
  const QsPalette *palette;
  QsLook *look;
  double slowest_ms;
} Colorist;

/* @text: (transfer full) */
static const char *
keep(const Colorist *colorist, char *text)
{
  g_autofree char *owned = text;
  return g_string_chunk_insert_const(colorist->look->strings, owned);
}

static double
find_slowest(const QsState *state)
{
  double slowest = 0;

  for (guint i = 0; state->profile && i < state->diagram->cards->len; i++) {
    QsHandle node = qs_diagram_card(state->diagram, i)->node;
    if (node != QS_NO_HANDLE)
      slowest = MAX(slowest, qs_shown_latency(state, node, QS_RUN_TARGET));
  }
  return slowest;
}

/* "layer2.1/conv1" of "/layer2/layer2.1/conv1/Conv": as much of the end as fits on a card. */
static char *
shorten_name(const QsNode *node)
{
  g_autofree char *name = qs_text_printable(*node->name ? node->name : node->id);
  char *last_slash = strrchr(name, '/');
  const char *start = name + (*name == '/');
  glong excess;

  if (last_slash && g_str_has_prefix(last_slash + 1, node->op))
    *last_slash = '\0';
  if (!*name)
    return g_strdup("");
  while ((excess = g_utf8_strlen(start, -1) - MAX_SCOPE_CHARS) > 0 && strchr(start, '/'))
    start = strchr(start, '/') + 1;
  if (excess > 0)
    return g_strconcat("…", g_utf8_offset_to_pointer(start, excess + 1), NULL);
  return g_strdup(start);
}

static double
shown_sqnr(const Colorist *colorist, QsHandle node)
{
  const QsNodeProfile *profile = &colorist->state->profile->nodes[node];
  return colorist->coloring == QS_COLOR_BY_OWN_ERROR ? profile->local_sqnr_db : profile->sqnr_db;
}

static char *
describe_figures(const Colorist *colorist, const QsCard *card)
{
  double ms = qs_shown_latency(colorist->state, card->node, QS_RUN_TARGET);
  double db = card->kind == QS_CARD_NODE ? shown_sqnr(colorist, card->node) : NAN;
  g_autofree char *time = ms > 0 ? qs_format_ms(ms) : NULL;
  g_autofree char *error = isnan(db) ? NULL : qs_format_db(db, 0);

  if (time && error)
    return g_strdup_printf("%s · %s", time, error);
  return g_strdup(time ? time : error ? error : "");
}

static void
write_figures(const Colorist *colorist, const QsCard *card, QsCardLook *look)
{
  const QsState *state = colorist->state;
  const QsNode *node = qs_graph_node(state->model->graph, card->node);

  if (!state->profile) {
    if (card->kind == QS_CARD_NODE)
      look->figures = keep(colorist, shorten_name(node));
  } else if (card->kind == QS_CARD_NODE || qs_node_is_q(node) || qs_node_is_dq(node)) {
    look->figures = keep(colorist, describe_figures(colorist, card));
    if (state->profile_is_stale)
      look->figures_color = qs_color_mix(look->figures_color, look->fill, 0.6);
  }
}

static QsSeverity
severity_of(const QsNodeStatus *status)
{
  QsSeverity worst = status->fusion == QS_FUSION_BLOCKED ? QS_SEVERITY_WARNING : QS_SEVERITY_NOTE;

  for (guint i = 0; status->findings && i < status->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(status->findings, i);
    worst = MAX(worst, finding->severity);
  }
  return worst;
}

static void
write_status(const Colorist *colorist, const QsCard *card, QsCardLook *look)
{
  const QsNodeStatus *status = &colorist->state->inspection->nodes[card->node];
  const char *separator = *card->detail ? ", " : "";

  if (status->precision != QS_PRECISION_KEEP) {
    look->badge = qs_precision_label(status->precision);
    look->badge_color = colorist->palette->precisions[status->precision];
  }
  if (status->fusion == QS_FUSION_REMOVED) {
    look->detail = _("folded away");
  } else if (status->ran != status->precision && status->ran != QS_PRECISION_KEEP &&
             status->precision != QS_PRECISION_KEEP) {
    look->detail =
        keep(colorist, g_strdup_printf(_("! runs in %s"), qs_precision_label(status->ran)));
    look->detail_color = colorist->palette->severities[QS_SEVERITY_WARNING];
  } else if (status->fusion == QS_FUSION_FUSED) {
    look->detail = keep(colorist, g_strconcat(card->detail, separator, _("fused"), NULL));
  }
}

static void
tint(const Colorist *colorist, QsCardLook *look, QsColor color, double amount, guint prominence)
{
  look->fill = qs_color_mix(colorist->palette->theme.card, color, amount);
  look->border = look->swatch = color;
  look->prominence = (guint8)prominence;
}

static QsColor
fused_color(const QsPalette *palette)
{
  return qs_color_mix(palette->theme.card, palette->precisions[QS_PRECISION_INT8], 0.75);
}

/* Other colourings leave the findings to the overview's edge. */
static void
raise_alert(const Colorist *colorist, QsHandle node, QsCardLook *look)
{
  QsSeverity severity = severity_of(&colorist->state->inspection->nodes[node]);

  if (severity == QS_SEVERITY_ERROR || (severity == QS_SEVERITY_WARNING && !look->has_alert)) {
    look->has_alert = TRUE;
    look->alert_color = colorist->palette->severities[severity];
  }
}

static void
color_by_fusion(const Colorist *colorist, QsHandle node, QsCardLook *look)
{
  const QsNodeStatus *status = &colorist->state->inspection->nodes[node];
  QsSeverity severity = severity_of(status);

  /* A card shows the worst of the nodes that are folded into it. */
  if (severity > QS_SEVERITY_NOTE && look->prominence <= 1 + severity) {
    tint(colorist, look, colorist->palette->severities[severity], 0.09, 1 + severity);
    look->dashed |= status->fusion == QS_FUSION_BLOCKED;
  } else if (status->fusion == QS_FUSION_FUSED && look->prominence == 0 &&
             qs_diagram_shows(colorist->state->diagram, node)) {
    tint(colorist, look, fused_color(colorist->palette), 0, 1);
  }
}

static void
color_by_measure(const Colorist *colorist, QsHandle node, QsCardLook *look)
{
  double heat;

  if (colorist->coloring == QS_COLOR_BY_LATENCY)
    heat = qs_shown_latency(colorist->state, node, QS_RUN_TARGET) / MAX(colorist->slowest_ms, 1e-9);
  else
    heat = (HARMLESS_DB - shown_sqnr(colorist, node)) / (HARMLESS_DB - RUINOUS_DB);
  if (isnan(heat))
    return;
  heat = CLAMP(heat, 0, 1);
  tint(colorist, look, qs_palette_heat(colorist->palette, heat),
       colorist->state->profile_is_stale ? 0.06 : 0.24, 1 + (guint)(heat * HEAT_LEVELS));
}

static void
dress_card(const Colorist *colorist, const QsCard *card, QsCardLook *look)
{
  const QsState *state = colorist->state;

  if (state->inspection) {
    QsPrecision precision = state->inspection->nodes[card->node].precision;

    write_status(colorist, card, look);
    if (colorist->coloring == QS_COLOR_BY_PRECISION && precision != QS_PRECISION_KEEP)
      tint(colorist, look, colorist->palette->precisions[precision], 0.14,
           QS_PRECISION_INT8 + 1 - precision);
  }
  if (state->profile && colorist->coloring >= QS_COLOR_BY_LATENCY)
    color_by_measure(colorist, card->node, look);
  write_figures(colorist, card, look);
}

/* With Q/DQ folded, an edge shows how the tuned graph stores its value. */
static void
retype_nets(const Colorist *colorist)
{
  const QsDiagram *diagram = colorist->state->diagram;
  const QsNodeStatus *statuses = colorist->state->inspection->nodes;

  for (guint i = 0; i < diagram->edges->len; i++) {
    const QsEdge *edge = qs_diagram_edge(diagram, i);
    const QsValue *value =
        qs_graph_value(diagram->model->graph, qs_diagram_net(diagram, edge->net)->value);
    QsHandle reader = qs_diagram_card(diagram, edge->to)->node;
    QsDtype *dtype = &colorist->look->nets[edge->net].dtype;

    if (!value->producer) {
      if (reader != QS_NO_HANDLE && (statuses[reader].precision == QS_PRECISION_FP32 ||
                                     statuses[reader].precision == QS_PRECISION_FP16))
        *dtype = value->type.dtype;
      else if (qs_only_q(value) && qs_dtype_is_integer(*dtype))
        *dtype = statuses[qs_only_q(value)->handle].stored_dtype;
    } else if (qs_node_output(value->producer, 0) == value &&
               statuses[value->producer->handle].stored_dtype != QS_DTYPE_UNKNOWN) {
      *dtype = statuses[value->producer->handle].stored_dtype;
    }
  }
}

static void
flag_nets(const Colorist *colorist)
{
  const QsDiagram *diagram = colorist->state->diagram;
  const QsGraph *graph = diagram->model->graph;
  const GPtrArray *findings = colorist->state->inspection->findings;
  g_autoptr(GHashTable) by_root = g_hash_table_new(NULL, NULL);

  /* The worst come first, and so are inserted last. */
  for (guint i = findings->len; i-- > 0;) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    QsValue *tensor = qs_graph_value(graph, finding->tensor);

    if (tensor && (finding->severity > QS_SEVERITY_NOTE || finding->edge_label))
      g_hash_table_insert(by_root, qs_value_skip_qdq(tensor), finding);
  }
  for (guint i = 0; i < diagram->nets->len; i++) {
    QsValue *value = qs_graph_value(graph, qs_diagram_net(diagram, i)->value);
    const QsFinding *finding = g_hash_table_lookup(by_root, qs_value_skip_qdq(value));
    QsNetLook *look = &colorist->look->nets[i];

    if (!finding)
      continue;
    look->flagged = TRUE;
    look->color = colorist->palette->severities[finding->severity];
    /* Unfolded, a value has several nets. The words go on the last. */
    if (finding->edge_label && value->uses->len > 0 &&
        (diagram->folded || !(qs_node_is_q(qs_value_use(value, 0).node) ||
                              qs_node_is_dq(qs_value_use(value, 0).node))))
      look->marker = keep(colorist, qs_text_printable(finding->edge_label));
  }
}

QsLook *
qs_coloring_build_look(QsColoring coloring, const QsState *state)
{
  const QsDiagram *diagram = state->diagram;
  const QsPalette *palette = qs_palette_get();
  QsLook *look = qs_look_new(state->diagram, &palette->theme);
  Colorist colorist = {coloring, state, palette, look, find_slowest(state)};

  for (QsHandle node = 0; state->inspection && node < state->model->graph->nodes->len; node++) {
    guint card = diagram->card_of_node[node];

    if (card != QS_NO_CARD && coloring == QS_COLOR_BY_FUSION)
      color_by_fusion(&colorist, node, &look->cards[card]);
    else if (card != QS_NO_CARD)
      raise_alert(&colorist, node, &look->cards[card]);
  }
  for (guint i = 0; i < diagram->cards->len; i++)
    if (qs_diagram_card(diagram, i)->node != QS_NO_HANDLE)
      dress_card(&colorist, qs_diagram_card(diagram, i), &look->cards[i]);
  if (state->inspection && diagram->folded)
    retype_nets(&colorist);
  if (state->inspection)
    flag_nets(&colorist);
  qs_coloring_mark_selection(look, state);
  return look;
}

void
qs_coloring_mark_selection(QsLook *look, const QsState *state)
{
  g_autoptr(GArray) nodes = qs_list_handles(state->selection);

  for (guint i = 0; i < look->diagram->cards->len; i++)
    look->cards[i].selected = FALSE;
  for (guint i = 0; i < nodes->len; i++) {
    guint card = look->diagram->card_of_node[g_array_index(nodes, QsHandle, i)];
    if (card != QS_NO_CARD)
      look->cards[card].selected = TRUE;
  }
}

static void
fill_heat_legend(QsColoring coloring, const QsState *state, GtkBox *legend)
{
  double slowest = find_slowest(state);

  for (int step = 2; step >= 0; step--) {
    double heat = step / 2.0;
    g_autofree char *text = NULL;

    if (coloring != QS_COLOR_BY_LATENCY)
      text = qs_format_db(HARMLESS_DB + heat * (RUINOUS_DB - HARMLESS_DB), 0);
    else
      text = step > 0 ? qs_format_ms(heat * slowest) : g_strdup(_("0 ms"));
    gtk_box_append(legend, qs_legend_entry_new(qs_palette_heat(qs_palette_get(), heat), text));
  }
  if (state->profile_is_stale)
    gtk_box_append(legend, qs_line_new(_("Outdated"), "tiny strong warning"));
}

void
qs_coloring_fill_legend(QsColoring coloring, const QsState *state, GtkBox *legend)
{
  const QsPalette *palette = qs_palette_get();

  qs_box_clear(legend);
  if (coloring == QS_COLOR_BY_FUSION) {
    gtk_box_append(legend, qs_legend_entry_new(fused_color(palette), _("Fused")));
    gtk_box_append(legend, qs_legend_entry_new(palette->theme.border, _("Float")));
    gtk_box_append(legend,
                   qs_legend_entry_new(palette->severities[QS_SEVERITY_WARNING], _("Warning")));
    gtk_box_append(legend, qs_legend_entry_new(palette->severities[QS_SEVERITY_ERROR], _("Error")));
  } else if (coloring == QS_COLOR_BY_PRECISION) {
    for (QsPrecision precision = QS_PRECISION_FP32; precision <= QS_PRECISION_INT8; precision++)
      gtk_box_append(legend, qs_legend_entry_new(palette->precisions[precision],
                                                 qs_precision_label(precision)));
  } else if (state->profile) {
    fill_heat_legend(coloring, state, legend);
  } else {
    gtk_box_append(legend, qs_line_new(_("Profile the model to see these colours"), "dim tiny"));
  }
}
