#include "app/ui/dialogs/tune-dialog.h"

#include <glib/gi18n.h>

#include "app/ui/dialogs/dialogs.h"
#include "app/ui/widgets/pane.h"
#include "app/ui/widgets/widgets.h"
#include "core/project/pins.h"

/* A field needs a range, also where a metric has none. */
#define LARGEST_BUDGET 999

#define QS_TYPE_TUNE_FORM (qs_tune_form_get_type())
G_DECLARE_FINAL_TYPE(QsTuneForm, qs_tune_form, QS, TUNE_FORM, AdwBin)

/* The menus list the metrics in the order of their table, and the objectives in that of their enum.
 */
struct _QsTuneForm {
  AdwBin parent_instance;
  GtkDropDown *metric_menu;
  GtkLabel *budget_label;
  GtkSpinButton *budget_field;
  GtkLabel *unit_label;
  GtkDropDown *objective_menu;
  GtkCheckButton *pins_check;
  GtkLabel *hint;
  QsSession *session;
};

G_DEFINE_FINAL_TYPE(QsTuneForm, qs_tune_form, ADW_TYPE_BIN)

static const QsMetric *
get_metric(QsTuneForm *self)
{
  return qs_metrics[gtk_drop_down_get_selected(self->metric_menu)];
}

/* It goes by the text, since the field would move a refused number into its range. */
static void
check_goal(QsTuneForm *self)
{
  const QsMetric *metric = get_metric(self);
  const char *text = gtk_editable_get_text(GTK_EDITABLE(self->budget_field));
  char *end;
  gboolean is_valid = qs_metric_takes_budget(metric, g_strtod(text, &end)) && end != text && !*end;
  gboolean lacks_labels = metric->needs_labels && !self->session->state.labelled;

  qs_label_take_text(self->hint,
                     lacks_labels
                         ? g_strdup(_("This needs labels. Choose them in the Data menu first."))
                         : g_strdup_printf(_("The budget takes %s."), _(metric->budget.takes)));
  gtk_widget_set_visible(GTK_WIDGET(self->hint), lacks_labels || (!is_valid && *text));
  qs_allow_applying(GTK_WIDGET(self), is_valid && !lacks_labels);
}

static void
on_metric_changed(QsTuneForm *self)
{
  const QsCriterion *last = self->session->state.tuning.goal.criteria.items;
  const QsMetric *metric = get_metric(self);

  gtk_label_set_text(self->budget_label,
                     metric->higher_is_better ? _("At least") : _("Lose at most"));
  gtk_label_set_text(self->unit_label, _(metric->unit));
  gtk_spin_button_set_digits(self->budget_field, metric->n_decimals);
  gtk_spin_button_set_increments(self->budget_field, metric->budget.step, 10 * metric->budget.step);
  gtk_spin_button_set_range(self->budget_field, MAX(metric->budget.least, -LARGEST_BUDGET),
                            MIN(metric->budget.most, LARGEST_BUDGET));
  gtk_spin_button_set_value(self->budget_field,
                            metric == last->metric ? last->budget : metric->budget.usual);
  check_goal(self);
}

static void
list_metrics(QsTuneForm *self, const QsMetric *selected)
{
  GtkStringList *titles = GTK_STRING_LIST(gtk_drop_down_get_model(self->metric_menu));

  for (guint i = 0; qs_metrics[i]; i++) {
    gtk_string_list_append(titles, _(qs_metrics[i]->title));
    if (qs_metrics[i] == selected)
      gtk_drop_down_set_selected(self->metric_menu, i);
  }
}

static void
start_tuning(QsTuneForm *self)
{
  const QsState *state = &self->session->state;

  gtk_spin_button_update(self->budget_field);
  if (state->options.samples && state->activity == QS_ACTIVITY_NONE)
    qs_tuning_run_start(
        self->session->tuning,
        &(QsGoal){QS_BUDGET(get_metric(self), gtk_spin_button_get_value(self->budget_field)),
                  gtk_drop_down_get_selected(self->objective_menu),
                  gtk_check_button_get_active(self->pins_check)},
        self->session->state.labelled);
}

static void
qs_tune_form_finalize(GObject *object)
{
  g_object_unref(QS_TUNE_FORM(object)->session);
  G_OBJECT_CLASS(qs_tune_form_parent_class)->finalize(object);
}

static void
qs_tune_form_class_init(QsTuneFormClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  G_OBJECT_CLASS(klass)->finalize = qs_tune_form_finalize;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("tune-dialog.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, metric_menu);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, budget_label);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, budget_field);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, unit_label);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, objective_menu);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, pins_check);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, hint);
}

static void
qs_tune_form_init(QsTuneForm *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}

static void
show_pins(QsTuneForm *self)
{
  g_autoptr(QsConfig) pins = qs_config_dup_pins(self->session->state.config, TRUE);
  g_autofree char *label = NULL;
  guint count = 0;

  for (guint i = 0; i < pins->nodes->len; i++)
    count += !((const QsNodeChoice *)pins->nodes->pdata[i])->only_options;
  for (guint i = 0; i < pins->rules->len; i++)
    count += !((const QsRule *)pins->rules->pdata[i])->only_options;
  label = g_strdup_printf(
      ngettext("Keep my %u choice of precision", "Keep my %u choices of precision", count), count);
  gtk_check_button_set_label(self->pins_check, label);
  gtk_widget_set_visible(GTK_WIDGET(self->pins_check), count > 0);
}

void
qs_show_tune_dialog(GtkWindow *parent, QsSession *session)
{
  const QsState *state = &session->state;
  QsTuneForm *self = g_object_new(QS_TYPE_TUNE_FORM, NULL);
  const char *body = _("Finds the best mix of precisions within a budget, and checks it on samples "
                       "that the search has not seen.");

  self->session = g_object_ref(session);
  show_pins(self);
  list_metrics(self, state->tuning.goal.criteria.items[0].metric);
  gtk_drop_down_set_selected(self->objective_menu, state->tuning.goal.objective);
  qs_ask_to_apply(parent, _("Tune the Model"), body, GTK_WIDGET(self), _("_Tune"),
                  g_cclosure_new_object_swap(G_CALLBACK(start_tuning), G_OBJECT(self)));
  g_signal_connect_object(self->metric_menu, "notify::selected", G_CALLBACK(on_metric_changed),
                          self, G_CONNECT_SWAPPED);
  g_signal_connect_object(self->budget_field, "changed", G_CALLBACK(check_goal), self,
                          G_CONNECT_SWAPPED);
  on_metric_changed(self);
}
