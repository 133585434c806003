#include "app/ui/window/activity-bar.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"

struct _QsActivityBar {
  QsPane parent_instance;
  GtkWidget *job_row;
  GtkLabel *job_title;
  GtkLabel *job_stage;
  GtkLabel *time_left;
  GtkWidget *alert_row;
  GtkLabel *alert_label;
  GtkButton *accept_button;
  GtkButton *decline_button;
  GtkProgressBar *job_progress;
  GtkWidget *calibration_row;
  GtkLabel *calibration_hint;
  GtkWidget *choose_samples_button;
  GtkWidget *calibrate_button;
};

G_DEFINE_FINAL_TYPE(QsActivityBar, qs_activity_bar, QS_TYPE_PANE)

static void
show_alert(QsActivityBar *self, const QsState *state)
{
  static const char *const answers[][2] = {
      [QS_ALERT_NOTE] = {N_("Dismiss")},
      [QS_ALERT_OUTSIDE_EDIT] = {N_("Keep Mine"), N_("Load the File")},
      [QS_ALERT_DRAFT] = {N_("Discard"), N_("Restore")},
  };

  gtk_widget_set_visible(self->alert_row, state->alert != QS_ALERT_NONE);
  if (state->alert == QS_ALERT_NONE)
    return;
  qs_label_set_raw_text(self->alert_label, state->alert_text);
  gtk_button_set_label(self->decline_button, _(answers[state->alert][FALSE]));
  gtk_widget_set_visible(GTK_WIDGET(self->accept_button), answers[state->alert][TRUE] != NULL);
  if (answers[state->alert][TRUE])
    gtk_button_set_label(self->accept_button, _(answers[state->alert][TRUE]));
}

static void
qs_activity_bar_update(QsPane *pane, const QsState *state, guint changes)
{
  static const char *const titles[] = {
      [QS_ACTIVITY_CALIBRATING] = N_("Calibrating"),
      [QS_ACTIVITY_CONNECTING] = N_("Starting the engine"),
      [QS_ACTIVITY_PROFILING] = N_("Profiling"),
      [QS_ACTIVITY_EXPORTING] = N_("Exporting"),
      [QS_ACTIVITY_PREVIEWING] = N_("Trying the repairs"),
      [QS_ACTIVITY_PROBING] = N_("Measuring the sensitivity"),
      [QS_ACTIVITY_REVIEWING] = N_("Looking at the samples"),
      [QS_ACTIVITY_TUNING] = N_("Tuning"),
  };
  QsActivityBar *self = QS_ACTIVITY_BAR(pane);
  gboolean is_busy = state->activity != QS_ACTIVITY_NONE;
  gboolean has_samples = state->options.samples || state->calibration_samples;

  show_alert(self, state);
  gtk_widget_set_visible(self->job_row, is_busy);
  if (is_busy) {
    const char *title = _(titles[state->activity]);
    gboolean has_stage = state->stage && !g_str_equal(state->stage, title);

    gtk_label_set_text(self->job_title, title);
    qs_label_set_raw_text(self->job_stage, has_stage ? state->stage : "");
    qs_label_take_text(self->time_left, isnan(state->seconds_left)
                                            ? g_strdup("")
                                            : qs_format_time_left(state->seconds_left));
    gtk_progress_bar_set_fraction(self->job_progress, state->progress);
  }

  /* While it settles, calibration may be about to start. */
  if (is_busy || !state->is_settling || !state->inspection)
    gtk_widget_set_visible(self->calibration_row,
                           !is_busy && state->inspection && state->inspection->needs_calibration);
  gtk_label_set_text(self->calibration_hint,
                     has_samples ? _("INT8 is not calibrated yet, so the model cannot be exported.")
                                 : _("INT8 needs samples to calibrate on, and none are chosen."));
  gtk_widget_set_visible(self->choose_samples_button, !has_samples);
  gtk_widget_set_visible(self->calibrate_button, has_samples);
}

static void
qs_activity_bar_class_init(QsActivityBarClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  QS_PANE_CLASS(klass)->update = qs_activity_bar_update;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("activity-bar.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, job_row);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, time_left);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, alert_row);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, alert_label);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, accept_button);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, decline_button);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, job_title);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, job_stage);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, job_progress);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, calibration_row);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, calibration_hint);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, choose_samples_button);
  gtk_widget_class_bind_template_child(widget_class, QsActivityBar, calibrate_button);
}

static void
qs_activity_bar_init(QsActivityBar *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
