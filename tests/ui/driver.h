/* Works the real window as a user would, and reads back what it shows. Widgets are named by
 * their ids in the .ui files. */
#pragma once

#include "app/ui/graph/canvas.h"
#include "app/ui/window/window.h"

typedef struct {
  QsWindow *window;   /* NULL once it is closed */
  QsSession *session; /* NULL once it is finalized */
  const QsState *state;
  char *folder; /* temporary */
} Driver;

/* Runs the main loop until @condition holds. Waiting too long is an error. */
#define WAIT_UNTIL(condition)                                                                      \
  for (gint64 since_ = g_get_monotonic_time(); !(condition);)                                      \
  run_main_loop_once(since_, #condition)

void run_main_loop_once(gint64 since, const char *awaited);

/* Starts the application with these NULL-terminated arguments, and waits for it to settle. */
void start_app(Driver *driver, ...) G_GNUC_NULL_TERMINATED;
/* Gives @driver the window that was opened last. */
void take_newest_window(Driver *driver);
/* Destroys the window if it is still there, and waits for the application's threads. */
void stop_app(Driver *driver);
/* Waits for the threads of abandoned work too. */
void wait_for_threads(Driver *driver);
/* Waits until nothing is under way and the window has been drawn. */
void settle(Driver *driver);

void driver_set_up(Driver *driver, gconstpointer data);
void driver_tear_down(Driver *driver, gconstpointer data);
/* Returns: (transfer full) */
char *temporary_path(Driver *driver, const char *name);

/* @root: any widget. Returns: (transfer container): its descendants of @type, in order */
GPtrArray *list_widgets(gpointer root, GType type);
/* The first descendant of @root with that id; it must exist. */
gpointer find_widget(gpointer root, const char *id);
/* Whether a label that is on screen in @root holds @text. */
gboolean shows_text(gpointer root, const char *text);

/* Each goes through the X server, as real input does. @modifier: (nullable): "ctrl", "shift" */
void click_widget(gpointer widget);
/* On the label in @root that holds @text. */
void click_text(gpointer root, const char *text);
void click_at(gpointer widget, QsPoint point, int button, const char *modifier);
void drag(gpointer widget, QsPoint from, QsPoint to, const char *modifier);
/* @keys: as "ctrl+z" */
void press(Driver *driver, const char *keys);
void type_text(Driver *driver, const char *text);

void double_click_at(gpointer widget, QsPoint point);
/* Drags these NULL-terminated paths from another window, as from a file manager. */
void drop_files(Driver *driver, ...) G_GNUC_NULL_TERMINATED;
/* Opens the menu of the button with that id, and clicks on the item that holds @text. */
void choose_item(Driver *driver, const char *button, const char *text);
/* In the menu or the list that @owner has opened. */
void click_item(gpointer owner, const char *text);
/* Without the main loop's running, unlike real input. @target: (nullable). The action must be
 * enabled. */
void activate(Driver *driver, const char *action, const char *target);
gboolean is_enabled(Driver *driver, const char *action);

/* Waits for a file chooser, and accepts @path in it. */
void choose_file(const char *path);
/* Returns: (transfer none): the message window, once there is one */
gpointer wait_for_dialog(void);
/* Waits for a message window, checks that it mentions @text, and gives @response. */
void answer(const char *text, const char *response);
