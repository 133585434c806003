#include "app/ui/results/sample-picture.h"

#include <math.h>

#define MIN_SIDE 48
#define STRIP_RATIO 3
#define LINE_WIDTH 2
#define TAG_PADDING 3
#define TAG_SCALE 0.8

/* They lie on the photo, so they are the same in every style. */
static const GdkRGBA kept_colour = {0.1f, 0.43f, 0.85f, 1},
                     changed_colour = {0.88f, 0.11f, 0.14f, 1};

typedef struct {
  QsReview *review;
  GdkPixbuf *pixbuf;
  gboolean is_strip;
  const QsAnswer *answer;
} Picture;

static void
free_picture(gpointer data)
{
  Picture *picture = data;

  g_object_unref(picture->pixbuf);
  qs_review_unref(picture->review);
  g_free(picture);
}

gboolean
qs_picture_is_strip(const QsImage *image)
{
  return image->width >= STRIP_RATIO * image->height;
}

static cairo_rectangle_t
place_box(const QsBox *box, double width, double height)
{
  double left = CLAMP(box->left, 0, 1), top = CLAMP(box->top, 0, 1);

  return (cairo_rectangle_t){round(left * width), round(top * height),
                             round((CLAMP(box->right, left, 1) - left) * width),
                             round((CLAMP(box->bottom, top, 1) - top) * height)};
}

static gboolean
meets_any(const GArray *tags, const GdkRectangle *tag)
{
  for (guint i = 0; i < tags->len; i++)
    if (gdk_rectangle_intersect(&g_array_index(tags, GdkRectangle, i), tag, NULL))
      return TRUE;
  return FALSE;
}

/* A tag that would cover another is left out. @tags: of GdkRectangle */
static void
paint_tag(GtkWidget *widget, cairo_t *cr, const QsMention *mention, cairo_rectangle_t box,
          double room, GArray *tags)
{
  g_autofree char *text = isnan(mention->box.score) ? g_strdup(mention->name)
                                                    : g_strdup_printf("%s: %.0f%%", mention->name,
                                                                      100 * mention->box.score);
  g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, text);
  g_autoptr(PangoAttrList) attributes = pango_attr_list_new();
  GdkRectangle tag;

  pango_attr_list_insert(attributes, pango_attr_scale_new(TAG_SCALE));
  pango_layout_set_attributes(layout, attributes);
  pango_layout_get_pixel_size(layout, &tag.width, &tag.height);
  tag.width += 2 * TAG_PADDING;
  tag.x = (int)MAX(MIN(box.x - 1, room - tag.width), 0);
  tag.y = (int)MAX(box.y - tag.height, 0);
  if (meets_any(tags, &tag))
    return;
  g_array_append_val(tags, tag);
  gdk_cairo_set_source_rgba(cr, mention->is_changed ? &changed_colour : &kept_colour);
  gdk_cairo_rectangle(cr, &tag);
  cairo_fill(cr);
  cairo_set_source_rgb(cr, 1, 1, 1);
  cairo_move_to(cr, tag.x + TAG_PADDING, tag.y);
  pango_cairo_show_layout(cr, layout);
}

/* What has changed is dashed too, and its tags come first. */
static void
paint_boxes(GtkWidget *widget, cairo_t *cr, const GArray *mentions, double width, double height)
{
  const QsMention *all = (const QsMention *)mentions->data;
  g_autoptr(GArray) tags = g_array_new(FALSE, FALSE, sizeof(GdkRectangle));

  cairo_set_line_width(cr, LINE_WIDTH);
  for (guint i = 0; i < mentions->len; i++) {
    cairo_rectangle_t box = place_box(&all[i].box, width, height);
    cairo_set_dash(cr, (double[]){3 * LINE_WIDTH, LINE_WIDTH}, all[i].is_changed ? 2 : 0, 0);
    gdk_cairo_set_source_rgba(cr, all[i].is_changed ? &changed_colour : &kept_colour);
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    cairo_stroke(cr);
  }
  for (int is_changed = TRUE; is_changed >= FALSE; is_changed--)
    for (guint i = 0; i < mentions->len; i++)
      if (all[i].is_changed == is_changed)
        paint_tag(widget, cr, &all[i], place_box(&all[i].box, width, height), width, tags);
}

static void
draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
  const Picture *picture = data;
  double own_width = gdk_pixbuf_get_width(picture->pixbuf),
         own_height = gdk_pixbuf_get_height(picture->pixbuf);
  double across = width / own_width, down = height / own_height;

  if (!picture->is_strip)
    across = down = MIN(across, down);
  if (across <= 0 || down <= 0)
    return;
  cairo_rectangle(cr, 0, 0, round(own_width * across), round(own_height * down));
  cairo_clip(cr);
  cairo_save(cr);
  cairo_scale(cr, across, down);
  gdk_cairo_set_source_pixbuf(cr, picture->pixbuf, 0, 0);
  cairo_pattern_set_extend(cairo_get_source(cr), CAIRO_EXTEND_PAD);
  cairo_paint(cr);
  cairo_restore(cr);
  if (picture->answer)
    paint_boxes(GTK_WIDGET(area), cr, picture->answer->mentions, own_width * across,
                own_height * down);
}

GtkWidget *
qs_sample_picture_new(QsReview *review, const QsImage *image, const QsAnswer *answer)
{
  const Picture picture = {qs_review_ref(review),
                           gdk_pixbuf_new_from_data(image->pixels, GDK_COLORSPACE_RGB, FALSE, 8,
                                                    image->width, image->height,
                                                    image->width * image->n_channels, NULL, NULL),
                           qs_picture_is_strip(image) && !answer, answer};
  GtkWidget *area = g_object_new(GTK_TYPE_DRAWING_AREA, "accessible-role", GTK_ACCESSIBLE_ROLE_IMG,
                                 "content-width", MIN_SIDE, "content-height", MIN_SIDE, "hexpand",
                                 TRUE, "vexpand", TRUE, NULL);

  gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(area), draw, g_memdup2(&picture, sizeof picture),
                                 free_picture);
  return area;
}
