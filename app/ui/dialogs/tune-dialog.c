#include "app/ui/dialogs/tune-dialog.h"

#include <glib/gi18n.h>

#include "app/ui/dialogs/criteria-form.h"
#include "app/ui/dialogs/dialogs.h"
#include "app/ui/widgets/pane.h"
#include "core/project/pins.h"

#define QS_TYPE_TUNE_FORM (qs_tune_form_get_type())
G_DECLARE_FINAL_TYPE(QsTuneForm, qs_tune_form, QS, TUNE_FORM, AdwBin)

struct _QsTuneForm {
  AdwBin parent_instance;
  QsCriteriaForm *criteria_form;
  GtkDropDown *objective_menu; /* in the order of their enum */
  GtkCheckButton *pins_check;
  QsSession *session;
};

G_DEFINE_FINAL_TYPE(QsTuneForm, qs_tune_form, ADW_TYPE_BIN)

static void
start_tuning(QsTuneForm *self)
{
  const QsState *state = &self->session->state;

  if (!state->options.samples || state->activity != QS_ACTIVITY_NONE)
    return;

  const QsGoal goal = {qs_criteria_form_apply(self->criteria_form),
                       gtk_drop_down_get_selected(self->objective_menu),
                       gtk_check_button_get_active(self->pins_check)};
  qs_tuning_run_start(self->session->tuning, &goal);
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
  g_type_ensure(QS_TYPE_CRITERIA_FORM);
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("tune-dialog.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, criteria_form);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, objective_menu);
  gtk_widget_class_bind_template_child(widget_class, QsTuneForm, pins_check);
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
  gtk_drop_down_set_selected(self->objective_menu, state->tuning.goal.objective);
  qs_ask_to_apply(parent, _("Tune the Model"), body, GTK_WIDGET(self), _("_Tune"),
                  g_cclosure_new_object_swap(G_CALLBACK(start_tuning), G_OBJECT(self)));
  qs_criteria_form_set_up(self->criteria_form, session, TRUE);
}
