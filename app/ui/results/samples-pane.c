#include "app/ui/results/samples-pane.h"

#include "app/ui/results/sample-card.h"
#include "app/ui/widgets/widgets.h"

struct _QsSamplesPane {
  QsPane parent_instance;
  GtkLabel *review_note;
  GtkWidget *review_body;
  GtkListBox *sample_list;
  AdwBin *sample_card;
};

G_DEFINE_FINAL_TYPE(QsSamplesPane, qs_samples_pane, QS_TYPE_PANE)

static GtkWidget *
create_row(const QsReviewedSample *sample)
{
  GtkWidget *box = qs_box_new(GTK_ORIENTATION_VERTICAL, 0, NULL);
  GtkWidget *name = qs_line_new(sample->name, NULL);

  if (sample->words->tokens->len > 0)
    gtk_label_set_ellipsize(GTK_LABEL(name), PANGO_ELLIPSIZE_END);
  gtk_box_append(GTK_BOX(box), name);
  if (*sample->verdict)
    gtk_box_append(GTK_BOX(box), qs_line_new(sample->verdict,
                                             sample->n_changes > 0 ? "tiny warning" : "tiny dim"));
  return box;
}

static void
on_sample_selected(QsSamplesPane *self, GtkListBoxRow *row)
{
  QsReview *review = row ? qs_pane_get_state(self)->review : NULL;
  guint place = row ? (guint)gtk_list_box_row_get_index(row) : 0;

  if (review && place < review->samples->len)
    adw_bin_set_child(self->sample_card, qs_sample_card_new(review, review->samples->pdata[place]));
}

static void
show_review(QsSamplesPane *self, const QsReview *review)
{
  GtkListBoxRow *row;

  gtk_list_box_unselect_all(self->sample_list);
  while ((row = gtk_list_box_get_row_at_index(self->sample_list, 0)))
    gtk_list_box_remove(self->sample_list, GTK_WIDGET(row));
  for (guint i = 0; i < review->samples->len; i++)
    gtk_list_box_append(self->sample_list, create_row(review->samples->pdata[i]));
  gtk_list_box_select_row(self->sample_list, gtk_list_box_get_row_at_index(self->sample_list, 0));
  gtk_adjustment_set_value(gtk_list_box_get_adjustment(self->sample_list), 0);
  qs_label_set_raw_text(self->review_note, review->summary);
}

static void
qs_samples_pane_update(QsPane *pane, const QsState *state, guint changes)
{
  QsSamplesPane *self = QS_SAMPLES_PANE(pane);

  if (changes & QS_CHANGE_REVIEW)
    show_review(self, state->review);
  qs_widget_set_class(GTK_WIDGET(self->review_note), "stale", state->review_is_stale);
  qs_widget_set_class(self->review_body, "stale", state->review_is_stale);
}

static void
qs_samples_pane_class_init(QsSamplesPaneClass *klass)
{
  GtkWidgetClass *widget_class = GTK_WIDGET_CLASS(klass);

  QS_PANE_CLASS(klass)->update = qs_samples_pane_update;
  gtk_widget_class_set_template_from_resource(widget_class, QS_RESOURCE("samples-pane.ui"));
  gtk_widget_class_bind_template_child(widget_class, QsSamplesPane, review_note);
  gtk_widget_class_bind_template_child(widget_class, QsSamplesPane, review_body);
  gtk_widget_class_bind_template_child(widget_class, QsSamplesPane, sample_list);
  gtk_widget_class_bind_template_child(widget_class, QsSamplesPane, sample_card);
  gtk_widget_class_bind_template_callback(widget_class, on_sample_selected);
}

static void
qs_samples_pane_init(QsSamplesPane *self)
{
  gtk_widget_init_template(GTK_WIDGET(self));
}
