/* `weir info` for people: a page for the terminal, and the settings reference in Markdown. */
#include "info.h"

#include <stdio.h>

void info_print_text(const weir_t *weir, const struct info_topology *topology)
{
    puts("Weir " WEIR_VERSION "\n\nChannels");
    const weir_channel_info_t *channel;
    for (size_t i = 0; (channel = weir_channel_at(weir, i)); i++)
        printf("  %-11s %-12s %s\n", channel->name, channel->available ? "available" : "unavailable", channel->detail);

    puts("\nTopology");
    printf("  packages    %d\n", topology->packages);
    printf("  NUMA nodes  %d\n", topology->numa_nodes);
    printf("  cores       %d\n", topology->cores);
    printf("  CPUs        %d\n", topology->cpus);
    printf("  binding     %s\n", topology->binding);

    puts("\nSettings");
    const weir_setting_info_t *setting;
    for (size_t i = 0; (setting = weir_setting_at(weir, i)); i++)
        printf("  %-24s %-12s %s\n", setting->name, *setting->value ? setting->value : "(unset)", setting->origin);
}

static const char reference_opening[] =
    "<!-- The output of `weir info --markdown`. To change it, edit runtime/settings/table.c. -->\n"
    "# Settings\n"
    "\n"
    "Each setting is an environment variable, and an option for `weir_options_set` and `weir run --set`. An option's\n"
    "name may be in any case and leave out `WEIR_`. `weir_options_set` beats a variable. Settings are read once, by\n"
    "`weir_open`; `weir info` shows the values in effect and where each came from.\n"
    "\n"
    "## How values are read\n"
    "\n"
    "| Kind | Examples | Rule |\n"
    "|---|---|---|\n"
    "| size | `4096`, `64k`, `64 KiB`, `1.5M` | k, M, G and T are powers of 1024, also with B or iB after them. |\n"
    "| whole number | `64`, `256k` | Decimal; k, M and G are powers of 1024. |\n"
    "| time | `20us`, `1.5 s`, `0`, `forever` | Any time but 0 needs a unit. |\n"
    "| on or off | `ON`, `no`, `1` | on, yes, true or 1; off, no, false or 0. |\n"
    "| ratio, list | `8 : 4 : 1`, `Self, SM` | Spaces may surround each part. |\n"
    "\n"
    "Words and units may be in any case. Surrounding spaces are dropped, the locale plays no part, and an empty value\n"
    "means unset. A bad value fails the call with its name and what is allowed. An unknown `WEIR_*` variable gets a\n"
    "warning with the nearest real name.\n"
    "\n"
    "## Reference\n"
    "\n"
    "| Name | Default | Allowed | Meaning |\n"
    "|---|---|---|---|\n";

void info_print_markdown(const weir_t *weir)
{
    fputs(reference_opening, stdout);
    const weir_setting_info_t *setting;
    for (size_t i = 0; (setting = weir_setting_at(weir, i)); i++)
        printf("| `%s` | %s | %s | %s |\n", setting->name, setting->initial, setting->allowed, setting->help);
}
