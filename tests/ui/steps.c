#include "tests/ui/steps.h"

#include "core/formats/onnx/onnx.h"

QsCanvas *
canvas_of(Driver *driver)
{
  return find_widget(driver->window, "canvas");
}

QsHandle
handle_of(Driver *driver, const char *id)
{
  const QsNode *node = qs_graph_find_node(driver->state->model->graph, id);

  g_assert_nonnull(node);
  return node->handle;
}

const QsCardLook *
look_of(Driver *driver, const char *id)
{
  guint card = driver->state->diagram->card_of_node[handle_of(driver, id)];
  return &qs_canvas_get_look(canvas_of(driver))->cards[card];
}

/* Of the edge that leaves a node. */
const QsNetLook *
net_look_of(Driver *driver, const char *id)
{
  const QsDiagram *diagram = driver->state->diagram;
  guint net = 0;

  while (qs_diagram_net(diagram, net)->card != diagram->card_of_node[handle_of(driver, id)])
    g_assert_cmpuint(++net, <, diagram->nets->len);
  return &qs_canvas_get_look(canvas_of(driver))->nets[net];
}

QsPoint
place_of(Driver *driver, QsHandle node)
{
  const QsDiagram *diagram = driver->state->diagram;
  QsRect box = qs_diagram_card(diagram, diagram->card_of_node[node])->box;

  return qs_viewport_to_view(qs_canvas_get_viewport(canvas_of(driver)), qs_rect_center(box));
}

void
click_node(Driver *driver, const char *id, const char *modifier)
{
  click_at(canvas_of(driver), place_of(driver, handle_of(driver, id)), GDK_BUTTON_PRIMARY,
           modifier);
}

void
assert_cursor_is_in_view(Driver *driver)
{
  QsPoint place = place_of(driver, driver->state->cursor);
  g_assert_true(gtk_widget_contains(GTK_WIDGET(canvas_of(driver)), place.x, place.y));
}

guint
count_selected(Driver *driver)
{
  return gtk_bitset_get_size(driver->state->selection);
}

void
show_side_page(Driver *driver, const char *title)
{
  click_text(find_widget(driver->window, "side_tabs"), title);
  settle(driver);
}

void
show_result_page(Driver *driver, const char *title)
{
  click_text(find_widget(driver->window, "result_tabs"), title);
}

QsPlot *
shown_plot(Driver *driver)
{
  g_autoptr(GPtrArray) plots =
      list_widgets(find_widget(driver->window, "profile_pane"), QS_TYPE_PLOT);
  guint position = 0;

  while (!gtk_widget_get_mapped(plots->pdata[position]))
    g_assert_cmpuint(++position, <, plots->len);
  return plots->pdata[position];
}

char *
read_text(const char *path)
{
  char *text = NULL;

  g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
  return text;
}

void
start_on_graph(Driver *driver, QsGraph *graph)
{
  g_autofree char *path = temporary_path(driver, "model.onnx");
  g_autoptr(QsModel) model = qs_model_new(path, graph);

  g_assert_true(qs_onnx_write(model, graph, path, NULL, NULL));
  start_app(driver, path, NULL);
}

void
set_precision(Driver *driver, const char *button)
{
  click_widget(find_widget(driver->window, button));
  settle(driver);
}

void
assert_shows(Driver *driver, const char *pane, const char *text)
{
  if (!shows_text(find_widget(driver->window, pane), text))
    g_error("%s does not show “%s”", pane, text);
}

GtkWidget *
find_labelled(gpointer root, GType type, const char *text)
{
  g_autoptr(GPtrArray) widgets = list_widgets(root, type);

  for (guint i = 0; i < widgets->len; i++)
    if (shows_text(widgets->pdata[i], text))
      return widgets->pdata[i];
  g_error("There is no %s with “%s”", g_type_name(type), text);
}

const QsFinding *
first_finding(Driver *driver, const char *code)
{
  const GPtrArray *findings = driver->state->inspection->findings;

  for (guint i = 0; i < findings->len; i++)
    if (g_str_equal(((QsFinding *)findings->pdata[i])->code, code))
      return findings->pdata[i];
  g_error("There is no finding %s", code);
}

GtkWidget *
group_of(Driver *driver, const char *code)
{
  GtkWidget *group = gtk_widget_get_first_child(find_widget(driver->window, "groups"));

  while (!shows_text(group, first_finding(driver, code)->title))
    group = gtk_widget_get_next_sibling(group);
  return group;
}

void
add_test(const char *name, void (*test)(Driver *, gconstpointer))
{
  g_test_add(name, Driver, NULL, driver_set_up, test, driver_tear_down);
}
