#include "system.h"

#include "host.h"

#include <sys/utsname.h>

#define IMPLEMENTER_ARM 0x41

/* Linux gives Arm's cores by number alone. */
static const char *
name_arm_core(long part)
{
  static const struct {
    long part;
    const char *name;
  } cores[] = {
      {0xd03, "Cortex-A53"},   {0xd04, "Cortex-A35"},  {0xd05, "Cortex-A55"},
      {0xd07, "Cortex-A57"},   {0xd08, "Cortex-A72"},  {0xd09, "Cortex-A73"},
      {0xd0a, "Cortex-A75"},   {0xd0b, "Cortex-A76"},  {0xd0c, "Neoverse N1"},
      {0xd0d, "Cortex-A77"},   {0xd40, "Neoverse V1"}, {0xd41, "Cortex-A78"},
      {0xd42, "Cortex-A78AE"}, {0xd49, "Neoverse N2"}, {0xd4f, "Neoverse V2"},
  };

  for (size_t i = 0; i < COUNT_OF(cores); i++)
    if (cores[i].part == part)
      return cores[i].name;
  return NULL;
}

/* Returns the value in "KEY : value", or NULL. */
static const char *
value_of(const char *line, const char *key)
{
  if (strncmp(line, key, strlen(key)) != 0)
    return NULL;
  line += strlen(key);
  line += strspn(line, " \t");
  return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

QsHost
qs_host_describe(void)
{
  QsHost host = {"", ""};
  struct utsname system;
  FILE *file = fopen("/proc/cpuinfo", "re");
  long implementer = 0, part = 0;
  char line[4096];

  if (uname(&system) == 0)
    snprintf(host.machine, sizeof host.machine, "%s", system.machine);
  while (file && fgets(line, sizeof line, file)) {
    const char *value = NULL;
    line[strcspn(line, "\n")] = '\0';
    if ((value = value_of(line, "model name")))
      snprintf(host.cpu, sizeof host.cpu, "%s", value);
    /* The last counts, as a chip's fast cores come after its small ones. */
    else if ((value = value_of(line, "CPU implementer")))
      implementer = strtol(value, NULL, 0);
    else if ((value = value_of(line, "CPU part")))
      part = strtol(value, NULL, 0);
    else if (!*line && *host.cpu && !implementer)
      break;
  }
  if (file)
    fclose(file);

  if (implementer == IMPLEMENTER_ARM && name_arm_core(part))
    snprintf(host.cpu, sizeof host.cpu, "Arm %s", name_arm_core(part));
  else if (!*host.cpu && implementer)
    snprintf(host.cpu, sizeof host.cpu, "Arm CPU %#lx:%#lx", implementer, part);
  else if (!*host.cpu)
    snprintf(host.cpu, sizeof host.cpu, "%s", host.machine);
  return host;
}
