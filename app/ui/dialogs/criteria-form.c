#include "app/ui/dialogs/criteria-form.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/dialogs/dialogs.h"
#include "app/ui/dialogs/metric-row.h"
#include "app/ui/widgets/pane.h"
#include "app/ui/widgets/widgets.h"
#include "core/metrics/output-roles.h"
#include "core/samples/boxes/box-layout.h"

struct _QsCriteriaForm {
  AdwBin parent_instance;
  GtkGrid *metrics;
  GtkEditable *command_field;
  GtkWidget *layout_row;
  GtkDropDown *layout_menu; /* “automatic”, and then the layouts in their order */
  GtkExpander *outputs_expander;
  GtkBox *outputs; /* a check button for each */
  GtkExpander *misfits_expander;
  GtkBox *misfits;
  GtkLabel *hint;
  QsSession *session;
  /* As they were at first, since the session may read its files anew meanwhile. */
  QsProject project;
  gboolean needs_budget;
  QsMetricRow rows[QS_MAX_METRICS];
  guint n_rows;
};

G_DEFINE_FINAL_TYPE(QsCriteriaForm, qs_criteria_form, ADW_TYPE_BIN)

/* @are_usual: (out). Returns: (transfer full) */
static GStrv
list_outputs(QsCriteriaForm *self, gboolean *are_usual)
{
  const QsGraph *graph = self->project.model->graph;
  g_autoptr(GStrvBuilder) names = g_strv_builder_new();
  GtkWidget *check = gtk_widget_get_first_child(GTK_WIDGET(self->outputs));

  *are_usual = TRUE;
  for (guint i = 0; check; i++, check = gtk_widget_get_next_sibling(check)) {
    gboolean counts = gtk_check_button_get_active(GTK_CHECK_BUTTON(check));
    if (counts)
      g_strv_builder_add(names, ((const QsValue *)graph->outputs->pdata[i])->name);
    *are_usual &= counts == qs_output_counts(graph, NULL, i);
  }
  return g_strv_builder_end(names);
}

/* Enters the outputs and their layout. */
static void
enter_outputs(QsCriteriaForm *self, QsConfig *config)
{
  guint layout = gtk_drop_down_get_selected(self->layout_menu);
  gboolean are_usual;
  g_auto(GStrv) names = list_outputs(self, &are_usual);

  config->judging.boxes = layout > 0 ? g_intern_string(qs_box_layout_name(layout - 1)) : NULL;
  /* To name the usual ones also means something, so that stays. */
  if (are_usual && !self->project.config->judging.outputs)
    return;
  g_strfreev(config->judging.outputs);
  config->judging.outputs = g_steal_pointer(&names);
}

/* Returns: (transfer full) */
static QsJudge *
make_judge(QsCriteriaForm *self)
{
  g_autoptr(QsConfig) config = qs_config_copy(self->project.config);

  enter_outputs(self, config);
  return qs_judge_new(self->project.model, config, self->project.samples, NULL, NULL);
}

/* @problem: (out) (nullable) (transfer full): the first wrong budget */
static QsCriteria
read_criteria(QsCriteriaForm *self, char **problem)
{
  QsCriteria criteria = {0};

  *problem = NULL;
  /* The first leads in charts, so the SQNR, which says least, goes last. */
  for (guint i = 1; i <= self->n_rows; i++) {
    const QsMetricRow *row = &self->rows[i % self->n_rows];
    double budget = NAN;
    if (!qs_metric_row_is_chosen(row))
      continue;
    if (!qs_metric_row_read_budget(row, &budget) && !*problem)
      *problem = g_strdup_printf(_("This budget takes %s."), _(row->metric->budget.takes));
    qs_criteria_add(&criteria, row->metric, budget);
    if (row->metric->ask)
      criteria.command = g_intern_string(gtk_editable_get_text(self->command_field));
  }
  return qs_criteria_put_budgets_first(&criteria);
}

static void
check_form(QsCriteriaForm *self)
{
  char *problem;
  QsCriteria criteria = read_criteria(self, &problem);
  g_auto(GStrv) outputs = list_outputs(self, &(gboolean){FALSE});

  if (!*outputs && gtk_widget_get_visible(GTK_WIDGET(self->outputs_expander))) {
    g_free(problem);
    problem = g_strdup(_("Choose at least one output."));
  }
  if (!problem && criteria.command && !*criteria.command)
    problem = g_strdup(_("The command gets a folder of outputs and one of the reference’s, and "
                         "prints a number. Higher is better."));
  if (!problem && self->needs_budget && !qs_criteria_have_budget(&criteria))
    problem = g_strdup(_("Give at least one budget."));
  gtk_widget_set_visible(GTK_WIDGET(self->command_field), criteria.command != NULL);
  gtk_widget_set_visible(GTK_WIDGET(self->hint), problem != NULL);
  qs_allow_applying(GTK_WIDGET(self), !problem);
  qs_label_take_text(self->hint, problem ? problem : g_strdup(""));
}

static void
fit_metrics(QsCriteriaForm *self)
{
  g_autoptr(QsJudge) judge = make_judge(self);

  qs_box_clear(self->misfits);
  for (QsMetricRow *row = self->rows; judge && row < self->rows + self->n_rows; row++) {
    g_autofree char *objection =
        row->metric->ask ? NULL : qs_judge_dup_objection(judge, row->metric);
    qs_metric_row_set_offered(row, !objection);
    if (objection) {
      gtk_box_append(self->misfits, qs_line_new(_(row->metric->title), "tiny"));
      qs_add_paragraph(self->misfits, g_steal_pointer(&objection), "dim tiny");
    }
  }
  gtk_widget_set_visible(self->layout_row, judge && qs_case_has_boxes(&judge->judged));
  gtk_widget_set_visible(GTK_WIDGET(self->misfits_expander),
                         gtk_widget_get_first_child(GTK_WIDGET(self->misfits)) != NULL);
  check_form(self);
}

static void
show_outputs(QsCriteriaForm *self)
{
  const QsGraph *graph = self->project.model->graph;
  GtkStringList *layouts = GTK_STRING_LIST(gtk_drop_down_get_model(self->layout_menu));

  for (guint i = 0; i < graph->outputs->len; i++) {
    GtkWidget *check = gtk_check_button_new();
    gtk_check_button_set_child(
        GTK_CHECK_BUTTON(check),
        qs_line_new(((const QsValue *)graph->outputs->pdata[i])->name, NULL));
    gtk_check_button_set_active(GTK_CHECK_BUTTON(check),
                                qs_output_counts(graph, self->project.config, i));
    g_signal_connect_object(check, "toggled", G_CALLBACK(fit_metrics), self, G_CONNECT_SWAPPED);
    gtk_box_append(self->outputs, check);
  }
  gtk_widget_set_visible(GTK_WIDGET(self->outputs_expander),
                         graph->outputs->len > 1 || self->project.config->judging.outputs);
  for (QsBoxLayoutKind kind = 0; kind < QS_N_BOX_LAYOUTS; kind++) {
    gtk_string_list_append(layouts, qs_box_layout_name(kind));
    if (g_strcmp0(qs_box_layout_name(kind), self->project.config->judging.boxes) == 0)
      gtk_drop_down_set_selected(self->layout_menu, kind + 1);
  }
  g_signal_connect_object(self->layout_menu, "notify::selected", G_CALLBACK(fit_metrics), self,
                          G_CONNECT_SWAPPED);
}

/* A search needs a budget, so the metrics that were only measured get their usual one. */
static QsCriteria
propose_criteria(QsCriteriaForm *self)
{
  QsCriteria criteria = qs_project_get_criteria(&self->project);
  g_autoptr(QsJudge) judge = make_judge(self);

  if (!self->needs_budget || qs_criteria_have_budget(&criteria))
    return criteria;
  if (criteria.count == 0)
    qs_criteria_add(&criteria, judge ? qs_judge_suggest_metric(judge) : qs_metrics[0], NAN);
  for (guint i = 0; i < criteria.count; i++)
    criteria.items[i].budget = criteria.items[i].metric->budget.usual;
  return criteria;
}

void
qs_criteria_form_set_up(QsCriteriaForm *self, QsSession *session, gboolean needs_budget)
{
  self->session = g_object_ref(session);
  self->project = qs_project_copy(qs_document_get_project(session->document));
  self->needs_budget = needs_budget;
  show_outputs(self);

  QsCriteria criteria = propose_criteria(self);
  for (; qs_metrics[self->n_rows]; self->n_rows++) {
    QsMetricRow *row = &self->rows[self->n_rows];
    qs_metric_row_attach(row, qs_metrics[self->n_rows], &criteria, needs_budget, self->metrics,
                         (int)self->n_rows);
    g_signal_connect_object(row->check, "toggled", G_CALLBACK(check_form), self, G_CONNECT_SWAPPED);
    g_signal_connect_object(row->field, "changed", G_CALLBACK(check_form), self, G_CONNECT_SWAPPED);
  }
  gtk_editable_set_text(self->command_field, criteria.command ? criteria.command : "");
  g_signal_connect_object(self->command_field, "changed", G_CALLBACK(check_form), self,
                          G_CONNECT_SWAPPED);
  fit_metrics(self);
}

QsCriteria
qs_criteria_form_apply(QsCriteriaForm *self)
{
  g_autofree char *problem = NULL;
  const QsCriteria criteria = read_criteria(self, &problem);
  QsCriteria measured = {.command = criteria.command};
  QsConfig *config = qs_config_copy(self->session->state.config);

  enter_outputs(self, config);
  g_clear_pointer(&config->judging.budgets, g_array_unref);
  for (const QsCriterion *item = criteria.items; item < criteria.items + criteria.count; item++) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (isnan(item->budget))
      qs_criteria_add(&measured, item->metric, NAN);
    else
      qs_judge_options_add_budget(&config->judging, item->metric->name,
                                  g_ascii_formatd(text, sizeof text, "%.12g", item->budget), 0);
  }
  qs_document_set_criteria(self->session->document, &measured);
  qs_document_edit(self->session->document, config);
  return criteria;
}

static void
qs_criteria_form_finalize(GObject *object)
{
  qs_project_clear(&QS_CRITERIA_FORM(object)->project);
  g_clear_object(&QS_CRITERIA_FORM(object)->session);
  G_OBJECT_CLASS(qs_criteria_form_parent_class)->finalize(object);
}

static void
qs_criteria_form_class_init(QsCriteriaFormClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_criteria_form_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("criteria-form.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, metrics);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, command_field);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, layout_row);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, layout_menu);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, outputs_expander);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, outputs);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, misfits_expander);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, misfits);
  gtk_widget_class_bind_template_child(widget_class, QsCriteriaForm, hint);
}

static void
qs_criteria_form_init(QsCriteriaForm *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}

static void
on_applied(QsCriteriaForm *self)
{
  qs_criteria_form_apply(self);
}

void
qs_show_metrics_dialog(GtkWindow *parent, QsSession *session)
{
  QsCriteriaForm *form = g_object_new(QS_TYPE_CRITERIA_FORM, NULL);

  qs_ask_to_apply(parent, _("Metrics"),
                  _("Profiles measure these, and nodes are ranked by them. A budget is saved with "
                    "the config."),
                  GTK_WIDGET(form), _("_Apply"),
                  g_cclosure_new_object_swap(G_CALLBACK(on_applied), G_OBJECT(form)));
  qs_criteria_form_set_up(form, session, FALSE);
}
