/* The style sheets for a dark or a high-contrast look. libadwaita has deprecated loading them by
 * their names, and Debian 12's has no media queries to put in their place. */
#pragma once

#include <adwaita.h>

/* Keeps each in use for as long as the desktop asks for its look. Call it once, at startup. */
void qs_theme_follow_desktop(AdwApplication *application);
