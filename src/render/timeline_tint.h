/* Chooses the colour of a slice. Perfetto takes none from a trace: it colours a slice by a hash of
 * its name. So a few characters of no width are added, until the hash gives the colour wanted. */
#ifndef CUWHY_RENDER_TIMELINE_TINT_H
#define CUWHY_RENDER_TIMELINE_TINT_H

#include "base/text.h"

enum tint {
    TINT_RED,  /* kept for lock waits */
    TINT_RUST, /* and for other stalls */
    TINT_AMBER,
    TINT_GREEN,
    TINT_PALE_GREEN,
    TINT_PALE_BLUE,
    TINT_BLUE,
    TINT_VIOLET,
    TINT_SAND,
};

/* `name` is valid UTF-8. */
void tint_name(struct text *name, enum tint tint);

#endif
