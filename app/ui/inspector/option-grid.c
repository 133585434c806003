#include "app/ui/inspector/option-grid.h"

#include <glib/gi18n.h>

#include "app/ui/widgets/widgets.h"

typedef struct {
  GtkWidget *label;
  GtkWidget *control;
  GStrv choices; /* (nullable): NULL for a field */
  char *shown;
} Row;

struct _QsOptionGrid {
  GtkGrid parent_instance;
  GArray *rows;
  GtkLabel *problem;
  gboolean is_renaming; /* a menu then changes its choice by itself */
  QsOptionFunc changed;
  gpointer user_data;
};

G_DEFINE_FINAL_TYPE(QsOptionGrid, qs_option_grid, GTK_TYPE_GRID)

/* A key or a value that is not here is shown as the config spells it. */
static const char *
translate(const char *word)
{
  static const char *const words[][2] = {
      {"method", N_("Method")},
      {"percentile", N_("Percentile")},
      {"per_channel", N_("Per channel")},
      {"bias_correction", N_("Bias correction")},
      {"equalization", N_("Equalization")},
      {"smoothing", "SmoothQuant"},
      {"minmax", N_("Min-max")},
      {"entropy", N_("Entropy")},
      {"mse", "MSE"},
      {"false", N_("Off")},
      {"true", N_("On")},
      {"first_axis", N_("Free first axis")},
      {"preset", N_("Preset")},
      {"preprocessor", N_("Preprocessor")},
      {"fit", N_("Fit")},
      {"max_side", N_("Longest side")},
      {"resize", N_("Resize")},
      {"crop", N_("Crop")},
      {"stretch", N_("Stretch")},
      {"letterbox", N_("Letterbox")},
      {"interpolation", N_("Interpolation")},
      {"pixel_range", N_("White")},
      {"mean", N_("Mean")},
      {"std", N_("Deviation")},
      {"layout", N_("Layout")},
      {"channel_order", N_("Channels")},
      {"sample_rate", N_("Sample rate")},
      {"tokenizer", N_("Tokenizer")},
      {"max_tokens", N_("Most tokens")},
      {"encoder", N_("Encoder")},
      {"decode_steps", N_("Decode steps")},
  };

  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    if (g_str_equal(words[i][0], word))
      return _(words[i][1]);
  return word;
}

static void
show_row(QsOptionGrid *self, guint position, const char *text)
{
  Row *row = &g_array_index(self->rows, Row, position);
  guint choice = 0;

  if (g_str_equal(row->shown, text) && !gtk_widget_has_css_class(row->control, "error"))
    return;
  g_free(row->shown);
  row->shown = g_strdup(text);
  gtk_widget_remove_css_class(row->control, "error");
  gtk_widget_set_visible(GTK_WIDGET(self->problem), FALSE);
  for (guint i = 0; row->choices && row->choices[i]; i++)
    if (g_str_equal(row->choices[i], text))
      choice = i + 1;
  if (row->choices)
    gtk_drop_down_set_selected(GTK_DROP_DOWN(row->control), choice);
  else
    gtk_editable_set_text(GTK_EDITABLE(row->control), text);
}

static void
commit(GtkWidget *control)
{
  QsOptionGrid *self = (QsOptionGrid *)gtk_widget_get_parent(control);
  g_autoptr(GError) error = NULL;
  g_autofree char *text = NULL;
  guint position = 0, choice;
  const Row *row;

  if (!self || self->is_renaming || !gtk_widget_get_mapped(control))
    return;
  while ((row = &g_array_index(self->rows, Row, position))->control != control)
    position++;
  choice = row->choices ? gtk_drop_down_get_selected(GTK_DROP_DOWN(control)) : 0;
  text = g_strstrip(g_strdup(!row->choices ? gtk_editable_get_text(GTK_EDITABLE(control))
                             : choice > 0  ? row->choices[choice - 1]
                                           : ""));
  if (!g_str_equal(text, row->shown) && !self->changed(position, text, self->user_data, &error))
    qs_label_set_raw_text(self->problem, error->message);
  qs_widget_set_class(control, "error", error != NULL);
  gtk_widget_set_visible(GTK_WIDGET(self->problem), error != NULL);
}

static GtkWidget *
create_menu(const char *const *choices, const char *unset)
{
  GtkStringList *list = gtk_string_list_new((const char *const[]){unset, NULL});
  GtkWidget *menu;

  for (; *choices; choices++)
    gtk_string_list_append(list, translate(*choices));
  menu = gtk_drop_down_new(G_LIST_MODEL(list), NULL);
  g_signal_connect(menu, "notify::selected", G_CALLBACK(commit), NULL);
  return menu;
}

static GtkWidget *
create_field(const char *unset)
{
  GtkWidget *field = g_object_new(GTK_TYPE_ENTRY, "placeholder-text", unset, "width-chars", 6,
                                  "max-width-chars", 6, NULL);
  GtkEventController *focus = gtk_event_controller_focus_new();

  g_signal_connect(field, "activate", G_CALLBACK(commit), NULL);
  g_signal_connect_swapped(focus, "leave", G_CALLBACK(commit), field);
  gtk_widget_add_controller(field, focus);
  return field;
}

/* @choices: (nullable) */
static void
add_row(QsOptionGrid *self, const char *key, const char *help, const char *values,
        const char *const *choices, const char *unset)
{
  GtkWidget *label = qs_line_new(translate(key), NULL);
  Row row = {label, choices ? create_menu(choices, unset) : create_field(unset),
             g_strdupv((GStrv)choices), g_strdup("")};
  g_autofree char *tip = choices ? g_strdup(_(help)) : g_strdup_printf("%s: %s", _(help), values);

  gtk_widget_set_name(row.control, key);
  gtk_widget_set_hexpand(row.control, TRUE);
  gtk_widget_set_tooltip_text(label, tip);
  gtk_widget_set_tooltip_text(row.control, tip);
  gtk_accessible_update_property(GTK_ACCESSIBLE(row.control), GTK_ACCESSIBLE_PROPERTY_LABEL,
                                 translate(key), -1);
  gtk_grid_insert_row(GTK_GRID(self), (int)self->rows->len);
  gtk_grid_attach(GTK_GRID(self), label, 0, (int)self->rows->len, 1, 1);
  gtk_grid_attach(GTK_GRID(self), row.control, 1, (int)self->rows->len, 1, 1);
  g_array_append_val(self->rows, row);
}

void
qs_option_grid_add_quantizer(QsOptionGrid *self, const char *unset, QsOptionFunc changed,
                             gpointer user_data)
{
  self->changed = changed;
  self->user_data = user_data;
  QS_FOR_EACH_QUANT_OPTION (option)
    add_row(self, option->key, option->help, option->values, option->choices, unset);
}

void
qs_option_grid_add_samples(QsOptionGrid *self, QsOptionFunc changed, gpointer user_data)
{
  self->changed = changed;
  self->user_data = user_data;
  for (QsSampleOption option = 0; option < QS_N_SAMPLE_OPTIONS; option++) {
    const QsSampleOptionInfo *info = &qs_sample_option_table[option];
    g_auto(GStrv) choices =
        g_ascii_isupper(*info->values) ? NULL : g_strsplit(info->values, "|", -1);

    add_row(self, info->key, info->help, info->values, (const char *const *)choices, _("Default"));
  }
}

void
qs_option_grid_show_quantizer(QsOptionGrid *self, const QsQuantOptions *options)
{
  for (guint i = 0; i < self->rows->len; i++) {
    g_autofree char *text = qs_quant_option_format(&qs_quant_option_table[i], options);
    show_row(self, i, text ? text : "");
  }
}

/* What a row shows while its option is not set. */
static void
rename_unset(QsOptionGrid *self, const Row *row, const char *text)
{
  if (!row->choices) {
    gtk_entry_set_placeholder_text(GTK_ENTRY(row->control), text);
    return;
  }

  GtkDropDown *menu = GTK_DROP_DOWN(row->control);
  GtkStringList *list = GTK_STRING_LIST(gtk_drop_down_get_model(menu));
  guint choice = gtk_drop_down_get_selected(menu);
  if (g_str_equal(gtk_string_list_get_string(list, 0), text))
    return;
  self->is_renaming = TRUE;
  gtk_string_list_splice(list, 0, 1, (const char *const[]){text, NULL});
  gtk_drop_down_set_selected(menu, choice);
  self->is_renaming = FALSE;
}

/* Returns: (transfer full) */
static char *
describe_in_force(const Row *row, QsSampleOption option, const char *value)
{
  if (!*value)
    return g_strdup(_("None"));
  if (qs_sample_option_is_file(option))
    return g_filename_display_basename(value);
  /* Translators: a choice that the user did not make. */
  return row->choices ? g_strdup_printf(_("(%s)"), translate(value)) : g_strdup(value);
}

void
qs_option_grid_show_samples(QsOptionGrid *self, const QsSampleOptions *options,
                            const QsSamples *samples)
{
  g_autofree QsSampleOptions *in_force = g_new0(QsSampleOptions, 1);
  guint concerned = samples ? qs_samples_list_options(samples, in_force) : G_MAXUINT;

  for (guint i = 0; i < self->rows->len; i++) {
    const Row *row = &g_array_index(self->rows, Row, i);
    gboolean is_set = *options->text[i] != '\0';
    g_autofree char *unset =
        samples && !is_set ? describe_in_force(row, i, in_force->text[i]) : g_strdup(_("Default"));

    show_row(self, i, options->text[i]);
    rename_unset(self, row, unset);
    gtk_widget_set_visible(row->label, is_set || (concerned >> i & 1));
    gtk_widget_set_visible(row->control, gtk_widget_get_visible(row->label));
  }
}

gboolean
qs_quant_options_set_text(QsQuantOptions *options, guint option, const char *text, GError **error)
{
  const QsQuantOption *info = &qs_quant_option_table[option];

  if (*text)
    return qs_quant_option_parse(info, text, options, error);
  memset(G_STRUCT_MEMBER_P(options, info->offset), 0, info->choices ? sizeof(int) : sizeof(double));
  return TRUE;
}

static void
clear_row(gpointer row)
{
  g_strfreev(((Row *)row)->choices);
  g_free(((Row *)row)->shown);
}

static void
qs_option_grid_finalize(GObject *object)
{
  g_array_unref(QS_OPTION_GRID(object)->rows);
  G_OBJECT_CLASS(qs_option_grid_parent_class)->finalize(object);
}

static void
qs_option_grid_class_init(QsOptionGridClass *klass)
{
  G_OBJECT_CLASS(klass)->finalize = qs_option_grid_finalize;
}

static void
qs_option_grid_init(QsOptionGrid *self)
{
  self->rows = g_array_new(FALSE, FALSE, sizeof(Row));
  g_array_set_clear_func(self->rows, clear_row);
  self->problem = GTK_LABEL(qs_paragraph_new("", "error tiny"));
  g_object_set(self, "row-spacing", 4, "column-spacing", 10, "column-homogeneous", TRUE, NULL);
  gtk_widget_add_css_class(GTK_WIDGET(self), "options");
  gtk_widget_set_visible(GTK_WIDGET(self->problem), FALSE);
  gtk_grid_attach(GTK_GRID(self), GTK_WIDGET(self->problem), 0, 0, 2, 1);
}
