// Perfetto's own importer and SQL engine, under Node. The UI ships them as a web worker that speaks
// protos/perfetto/trace_processor/trace_processor.proto, whose field numbers these are.
import fs from "node:fs";
import path from "node:path";
import vm from "node:vm";

const STREAM_MESSAGE = 1;
const RPC = {
    sequence: 1,
    request: 2,
    fatal: 5,
    data: 101,
    query: 103,
    appended: 201,
    result: 203,
};
const METHOD = { append: 1, finalize: 2, query: 3 };
const APPENDED_ERROR = 2;
const QUERY_SQL = 1;
const RESULT = { column: 1, error: 2, batch: 3 };
const BATCH = { types: 1, integers: 2, doubles: 3, strings: 5 };
const CELL = { integer: 2, double: 3, string: 4 };
const WIRE = { varint: 0, bytes: 2 };
const CHUNK_BYTES = 1 << 23;

function encodeVarint(number) {
    return number < 128 ? [number] : [(number & 127) | 128, ...encodeVarint(number >>> 7)];
}

function encodeField(field, value) {
    if (typeof value === "number")
        return Buffer.from([...encodeVarint((field << 3) | WIRE.varint), ...encodeVarint(value)]);
    const head = [...encodeVarint((field << 3) | WIRE.bytes), ...encodeVarint(value.length)];
    return Buffer.concat([Buffer.from(head), value]);
}

class Reader {
    position = 0;

    constructor(bytes = Buffer.alloc(0)) {
        this.bytes = bytes;
    }

    varint() {
        let value = 0n;
        for (let shift = 0n, more = true; more; shift += 7n) {
            const byte = this.bytes[this.position++];
            value |= BigInt(byte & 127) << shift;
            more = byte > 127;
        }
        return Number(BigInt.asIntN(64, value));
    }

    take(size) {
        this.position += size;
        return this.bytes.subarray(this.position - size, this.position);
    }
}

// All the values of one field, in all the messages.
function valuesOf(messages, field) {
    const values = [];
    for (const reader of messages.map((bytes) => new Reader(bytes)))
        while (reader.position < reader.bytes.length) {
            const tag = reader.varint();
            const value =
                (tag & 7) === WIRE.varint ? reader.varint() : reader.take(reader.varint());
            if (tag >> 3 === field) values.push(value);
        }
    return values;
}

function throwIfAny(errors) {
    const message = errors.join("");
    if (message) throw new Error(`Perfetto: ${message}`);
}

function cellsOf(batch) {
    const column = (field) => valuesOf([batch], field)[0];
    const integers = new Reader(column(BATCH.integers));
    const doubles = new Reader(column(BATCH.doubles));
    const strings = `${column(BATCH.strings)}`.split("\0").values();
    const readers = {
        [CELL.integer]: () => integers.varint(),
        [CELL.double]: () => doubles.take(8).readDoubleLE(),
        [CELL.string]: () => strings.next().value,
    };
    return [...(column(BATCH.types) ?? [])].map((type) => readers[type]?.() ?? null);
}

// Runs the worker's script with the little of a browser that it uses. Returns a function that sends
// it a request, and gives the replies.
async function startWorker() {
    const folder = process.env.PERFETTO_UI;
    const scope = {
        self: { location: { href: "file:///" } },
        importScripts() {},
        console: { ...console, log() {}, warn() {} },
        XMLHttpRequest: class {
            open(method, url) {
                this.response = fs.readFileSync(path.join(folder, path.basename(url)));
            }
            send() {}
        },
    };
    const script = fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8");
    vm.compileFunction(script, Object.keys(scope))(...Object.values(scope));
    await new Promise(setImmediate);

    const received = [];
    const port = { postMessage: (bytes) => received.push(bytes) };
    scope.self.onmessage({ data: port });
    let sequence = 0;
    return (method, ...fields) => {
        const head = [encodeField(RPC.sequence, sequence++), encodeField(RPC.request, method)];
        port.onmessage({ data: encodeField(STREAM_MESSAGE, Buffer.concat([...head, ...fields])) });
        const replies = valuesOf([Buffer.concat(received.splice(0))], STREAM_MESSAGE);
        throwIfAny(valuesOf(replies, RPC.fatal));
        return replies;
    };
}

// Imports a timeline. Returns a function that gives the rows of a query, as arrays.
export async function importTimeline(bytes) {
    const request = await startWorker();
    for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
        const chunk = encodeField(RPC.data, bytes.subarray(start, start + CHUNK_BYTES));
        throwIfAny(valuesOf(valuesOf(request(METHOD.append, chunk), RPC.appended), APPENDED_ERROR));
    }
    request(METHOD.finalize);
    return (sql) => {
        const query = encodeField(RPC.query, encodeField(QUERY_SQL, Buffer.from(sql)));
        const results = valuesOf(request(METHOD.query, query), RPC.result);
        throwIfAny(valuesOf(results, RESULT.error));
        const width = valuesOf(results, RESULT.column).length;
        const cells = valuesOf(results, RESULT.batch).flatMap(cellsOf);
        const row = (_, index) => cells.slice(index * width, (index + 1) * width);
        return Array.from({ length: cells.length / width }, row);
    };
}
