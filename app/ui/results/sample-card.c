#include "app/ui/results/sample-card.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/results/sample-picture.h"
#include "app/ui/widgets/widgets.h"
#include "core/graph/text.h"

#define MAX_SHOWN_TOKENS 1000
#define MAX_LISTED 60
#define SHADE_ALPHA 0x4000

/* Returns: (transfer full) */
static char *
to_shown(const char *text)
{
  g_autoptr(GString) line = g_string_new(text);

  g_string_replace(line, "\n", "↵", 0);
  return qs_text_printable(line->str);
}

static void
shade(PangoAttrList *attributes, gsize start, gsize end, guint16 red, guint16 green, guint16 blue)
{
  PangoAttribute *parts[] = {pango_attr_background_new(red, green, blue),
                             pango_attr_background_alpha_new(SHADE_ALPHA)};

  for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
    parts[i]->start_index = (guint)start;
    parts[i]->end_index = (guint)end;
    pango_attr_list_insert(attributes, parts[i]);
  }
}

/* @attributes: (transfer full) */
static GtkWidget *
create_text(const char *text, PangoAttrList *attributes)
{
  GtkWidget *label = qs_paragraph_new(text, NULL);

  /* A hyphen at a line break would look like part of a token. */
  pango_attr_list_insert(attributes, pango_attr_insert_hyphens_new(FALSE));
  gtk_label_set_attributes(GTK_LABEL(label), attributes);
  pango_attr_list_unref(attributes);
  return label;
}

/* Their shades take turns. */
static GtkWidget *
create_tokens(const GPtrArray *tokens)
{
  g_autoptr(GString) text = g_string_new(NULL);
  PangoAttrList *attributes = pango_attr_list_new();

  for (guint i = 0; i < MIN(tokens->len, MAX_SHOWN_TOKENS); i++) {
    g_autofree char *token = to_shown(tokens->pdata[i]);
    gsize start = text->len;
    g_string_append(text, token);
    if (i % 2)
      shade(attributes, start, text->len, 0x9a00, 0x9900, 0x9600);
    else
      shade(attributes, start, text->len, 0x3500, 0x8400, 0xe400);
  }
  return create_text(g_string_append(text, tokens->len > MAX_SHOWN_TOKENS ? "…" : "")->str,
                     attributes);
}

static GtkWidget *
create_continuation(const QsAnswer *answer)
{
  g_autofree char *start = g_strndup(answer->text, answer->n_same_bytes);
  g_autofree char *same = to_shown(start);
  g_autofree char *text = to_shown(answer->text);
  PangoAttrList *attributes = pango_attr_list_new();

  shade(attributes, strlen(same), strlen(text), 0xe000, 0x1b00, 0x2400);
  return *text ? create_text(text, attributes) : create_text(_("(nothing)"), attributes);
}

static GtkWidget *
create_classes(const GArray *mentions)
{
  GtkGrid *grid = g_object_new(GTK_TYPE_GRID, "row-spacing", 4, "column-spacing", 8, NULL);

  if (mentions->len == 0)
    gtk_grid_attach(grid, qs_line_new(_("No token has a tag."), "dim"), 0, 0, 1, 1);
  for (int i = 0; i < (int)MIN(mentions->len, MAX_LISTED); i++) {
    const QsMention *mention = &g_array_index(mentions, QsMention, i);
    GtkWidget *name = qs_line_new(mention->name, mention->is_changed ? "strong error" : NULL);
    g_autofree char *percent = g_strdup_printf("%.1f%%", 100 * mention->box.score);

    gtk_widget_set_hexpand(name, TRUE);
    gtk_widget_set_tooltip_text(name, mention->name);
    gtk_grid_attach(grid, name, 0, 2 * i, 1, 1);
    if (isnan(mention->box.score))
      continue;
    gtk_grid_attach(grid, g_object_new(GTK_TYPE_LABEL, "label", percent, "xalign", 1.0, NULL), 1,
                    2 * i, 1, 1);
    gtk_grid_attach(grid,
                    g_object_new(GTK_TYPE_PROGRESS_BAR, "fraction",
                                 (double)CLAMP(mention->box.score, 0, 1), NULL),
                    0, 2 * i + 1, 2, 1);
  }
  return GTK_WIDGET(grid);
}

/* For those who cannot see the picture, and for the tags that have no room in it. */
static void
list_boxes(GtkWidget *picture, const GArray *mentions)
{
  g_autoptr(GString) text = g_string_new(mentions->len > 0 ? NULL : _("No boxes"));

  for (guint i = 0; i < MIN(mentions->len, MAX_LISTED); i++) {
    const QsMention *mention = &g_array_index(mentions, QsMention, i);
    g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", mention->name);
    if (!isnan(mention->box.score))
      g_string_append_printf(text, ": %.0f%%", 100 * mention->box.score);
  }
  gtk_widget_set_tooltip_text(picture, text->str);
  gtk_accessible_update_property(GTK_ACCESSIBLE(picture), GTK_ACCESSIBLE_PROPERTY_LABEL, text->str,
                                 -1);
}

static GtkWidget *
create_answer(QsReview *review, const QsReviewedSample *sample, const QsAnswer *answer)
{
  if (review->kind == QS_ANSWER_BOXES && sample->picture) {
    GtkWidget *picture = qs_sample_picture_new(review, sample->picture, answer);
    list_boxes(picture, answer->mentions);
    return picture;
  }
  if (answer->picture)
    return qs_sample_picture_new(review, answer->picture, NULL);
  if (answer->text)
    return create_continuation(answer);
  return review->kind == QS_ANSWER_NUMBERS ? qs_line_new(_("No numbers"), "dim")
                                           : create_classes(answer->mentions);
}

static void
add_titled(GtkWidget *parent, const char *title, GtkWidget *content)
{
  GtkWidget *box = qs_box_new(GTK_ORIENTATION_VERTICAL, 4, NULL);

  gtk_box_append(GTK_BOX(box), qs_line_new(title, "strong"));
  gtk_box_append(GTK_BOX(box), content);
  gtk_box_append(GTK_BOX(parent), box);
}

/* What is wide goes above the answers, and a photo beside them unless it shows their boxes. */
static void
add_input(GtkWidget *card, GtkWidget *columns, QsReview *review, const QsReviewedSample *sample)
{
  guint n_tokens = sample->words->tokens->len;
  g_autofree char *title = g_strdup_printf(
      ngettext("The Model Sees %u Token", "The Model Sees %u Tokens", n_tokens), n_tokens);

  if (n_tokens > 0)
    add_titled(card, title, create_tokens(sample->words->tokens));
  else if (sample->picture && review->kind != QS_ANSWER_BOXES)
    add_titled(qs_picture_is_strip(sample->picture) ? card : columns, _("What the Model Sees"),
               qs_sample_picture_new(review, sample->picture, NULL));
}

GtkWidget *
qs_sample_card_new(QsReview *review, const QsReviewedSample *sample)
{
  GtkWidget *card = qs_box_new(GTK_ORIENTATION_VERTICAL, 10, "sample-card");
  GtkWidget *columns = qs_box_new(GTK_ORIENTATION_HORIZONTAL, 12, NULL);
  gboolean has_boxes = review->kind == QS_ANSWER_BOXES;

  gtk_box_set_homogeneous(GTK_BOX(columns), TRUE);
  add_input(card, columns, review, sample);
  /* Beside two answers, a third photo would leave them too small. */
  if (sample->label && has_boxes && !sample->actual)
    add_titled(columns, _("Labels"), create_answer(review, sample, sample->label));
  add_titled(columns, sample->actual ? _("Reference") : _("Answer"),
             create_answer(review, sample, sample->expected));
  if (sample->actual)
    add_titled(columns, _("With This Config"), create_answer(review, sample, sample->actual));
  gtk_box_append(GTK_BOX(card), columns);
  if (sample->label && !has_boxes)
    qs_add_paragraph(
        GTK_BOX(card),
        g_strdup_printf(_("Label: %s"), g_array_index(sample->label->mentions, QsMention, 0).name),
        "dim");
  return card;
}
