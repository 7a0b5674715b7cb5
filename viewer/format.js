// Numbers as the command line prints them.

function threeDigits(value) {
    return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

// The space is one that does not break.
function scaled(value, step, units) {
    let index = 0;
    for (; value >= 999.5 && index < units.length - 1; index++) value /= step;
    return `${index ? threeDigits(value) : Math.round(value)}\u00a0${units[index]}`;
}

export function duration(ns) {
    return scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
}

export function size(bytes) {
    return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

export function count(number) {
    return number.toLocaleString("en-US");
}

export function percent(part, whole) {
    const value = whole ? (100 * part) / whole : 0;
    return value > 0 && value < 0.95 ? "<1%" : `${Math.round(value)}%`;
}

export function change(ns) {
    return ns ? `${ns < 0 ? "−" : "+"}${duration(Math.abs(ns))}` : "same";
}

// For CSS.
export function share(part, whole) {
    return `${whole ? (100 * part) / whole : 0}%`;
}
