#pragma once

/* Forks, and returns in the worker alone, whose current folder is then a private one. The parent
 * kills the worker when the input hangs up or a signal comes, removes the folder, and exits as a
 * shell would report the worker's end. */
void supervise(void);
