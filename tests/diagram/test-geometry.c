/* The index and the skyline against brute force, and the viewport against hand arithmetic. */
#include "core/diagram/index.h"
#include "core/diagram/skyline.h"
#include "core/diagram/viewport.h"

static QsRect
random_rect(void)
{
  return (QsRect){g_test_rand_int_range(0, 500), g_test_rand_int_range(0, 5000),
                  g_test_rand_int_range(0, 50), 1 << g_test_rand_int_range(0, 13)};
}

static void
test_index(void)
{
  static const guint counts[] = {0, 1, 7, 8, 9, 63, 64, 65, 512, 1000};

  for (gsize size = 0; size < G_N_ELEMENTS(counts); size++) {
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(QsIndexEntry));
    QsIndex *index;

    for (guint id = 0; id < counts[size]; id++)
      g_array_append_vals(entries, &(QsIndexEntry){random_rect(), id}, 1);
    index = qs_index_new(g_array_copy(entries));
    for (int query = 0; query < 200; query++) {
      QsRect area = random_rect();
      g_autoptr(GArray) found = qs_index_list(index, area);
      g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(guint));

      for (guint id = 0; id < entries->len; id++)
        if (qs_rect_touches(g_array_index(entries, QsIndexEntry, id).rect, area))
          g_array_append_val(expected, id);
      g_assert_cmpmem(found->data, found->len * sizeof(guint), expected->data,
                      expected->len * sizeof(guint));
    }
    qs_index_free(index);
  }
}

static void
test_skyline(void)
{
  for (int n_cells = 1; n_cells < 70; n_cells++) {
    g_autoptr(QsSkyline) skyline = qs_skyline_new(n_cells);
    double heights[70] = {0};

    for (int step = 0; step < 200; step++) {
      int first = g_test_rand_int_range(0, n_cells), last = g_test_rand_int_range(first, n_cells);
      double height = step + g_test_rand_int_range(0, 50), highest = 0;

      for (int i = first; i <= last; i++) {
        highest = MAX(highest, heights[i]);
        heights[i] = MAX(heights[i], height);
      }
      g_assert_cmpfloat(qs_skyline_highest(skyline, first, last), ==, highest);
      qs_skyline_raise(skyline, first, last, height);
    }
  }
}

static const QsViewport tall = {
    .zoom = 1, .width = 800, .height = 600, .bounds = {-200, 0, 500, 2e7}};

static void
test_zoom_keeps_the_pointer(void)
{
  QsViewport viewport = tall;
  QsPoint pointer = {420, 100}, before, after;

  viewport.bounds = qs_rect_grow(viewport.bounds, 1000, 0);
  qs_viewport_center(&viewport, (QsPoint){0, 1e7 + 0.4});
  before = qs_viewport_to_diagram(&viewport, pointer);
  g_assert_cmpfloat_with_epsilon(before.y, 1e7 + 0.4 - 200, 1e-6);
  qs_viewport_zoom(&viewport, 100, pointer);
  g_assert_cmpfloat(viewport.zoom, ==, QS_MAX_ZOOM);
  after = qs_viewport_to_view(&viewport, before);
  g_assert_cmpfloat_with_epsilon(after.x, pointer.x, 1e-6);
  g_assert_cmpfloat_with_epsilon(after.y, pointer.y, 1e-6);
}

static void
test_diagram_stays_in_view(void)
{
  QsViewport viewport = tall;

  qs_viewport_home(&viewport, (QsPoint){0, 0}, (QsRect){-100, 0, 200, 600});
  g_assert_cmpfloat(viewport.zoom, ==, 1);

  g_assert_cmpfloat(qs_viewport_to_view(&viewport, (QsPoint){0, 0}).x, ==, 400);
  qs_viewport_pan(&viewport, 1e6, -1e6);
  g_assert_true(qs_rect_touches(qs_viewport_area(&viewport), viewport.bounds));
  qs_viewport_fit(&viewport);
  g_assert_true(qs_rect_contains(qs_viewport_area(&viewport), viewport.bounds));
}

static void
test_home_shows_the_first_rows(void)
{
  QsViewport viewport = tall;
  QsRect opening = {-100, 0, 1000, 400};

  viewport.bounds = qs_rect_grow(viewport.bounds, 5000, 0);
  qs_viewport_home(&viewport, (QsPoint){0, 0}, opening);
  g_assert_cmpfloat(viewport.zoom, >=, QS_READABLE_ZOOM);
  g_assert_true(qs_rect_contains(qs_viewport_area(&viewport), opening));
}

static void
test_held_view_does_not_jump(void)
{
  QsViewport viewport = tall;

  qs_viewport_hold(&viewport, (QsPoint){0, 0}, (QsPoint){400, 300});
  qs_viewport_pan(&viewport, 0, -50);
  g_assert_cmpfloat(viewport.origin.y, ==, -300);
  qs_viewport_pan(&viewport, 0, 50);
  g_assert_cmpfloat(viewport.origin.y, ==, -250);
}

static void
test_reveal(void)
{
  QsViewport viewport = tall;
  QsRect card = {-100, 5000, 200, 50}, next = {-100, 5100, 200, 50};
  double y;

  qs_viewport_fit(&viewport);
  qs_viewport_reveal(&viewport, viewport.bounds, card);
  g_assert_cmpfloat(viewport.zoom, >=, QS_READABLE_ZOOM);
  g_assert_true(qs_rect_contains(qs_viewport_area(&viewport), card));
  y = viewport.origin.y;
  qs_viewport_reveal(&viewport, next, next);
  g_assert_cmpfloat(viewport.origin.y, ==, y);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  g_test_add_func("/geometry/index", test_index);
  g_test_add_func("/geometry/skyline", test_skyline);
  g_test_add_func("/geometry/zoom-keeps-the-pointer", test_zoom_keeps_the_pointer);
  g_test_add_func("/geometry/diagram-stays-in-view", test_diagram_stays_in_view);
  g_test_add_func("/geometry/home-shows-the-first-rows", test_home_shows_the_first_rows);
  g_test_add_func("/geometry/held-view-does-not-jump", test_held_view_does_not_jump);
  g_test_add_func("/geometry/reveal", test_reveal);
  return g_test_run();
}
