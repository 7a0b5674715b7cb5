#include "pool/table.h"

#include <stdlib.h>

static void link_entry(struct table_entry *entry, void *table)
{
    struct table_entry **chain = table_chain(table, entry->key);
    entry->next = *chain;
    *chain = entry;
}

static void grow(struct table *table)
{
    struct table larger = {.doublings = table->doublings + 1, .count = table->count};
    larger.grown = calloc(table_chain_count(&larger), sizeof *larger.grown);
    if (!larger.grown)
        return;
    table_each(table, link_entry, &larger);
    free(table->grown);
    *table = larger;
}

void table_add(struct table *table, struct table_entry *entry)
{
    if (2 * table->count >= table_chain_count(table))
        grow(table);
    link_entry(entry, table);
    table->count++;
}

void table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **link = table_chain(table, entry->key);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

void table_each(struct table *table, void (*visit)(struct table_entry *, void *), void *argument)
{
    for (size_t i = 0; i < table_chain_count(table); i++)
        for (struct table_entry *entry = table_chains(table)[i], *next; entry; entry = next) {
            next = entry->next;
            visit(entry, argument);
        }
}

void table_free(struct table *table)
{
    free(table->grown);
    *table = (struct table){0};
}
