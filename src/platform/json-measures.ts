export interface JsonMeasures {
  depth: number;
  /** Roughly how many there are. */
  values: number;
  /** Whether a number has an exponent or more digits than any double keeps. */
  hasLongNumber: boolean;
}

/** Measures JSON text, which is far cheaper than parsing it to find out. */
export function measureJson(json: Uint8Array): JsonMeasures {
  // Local, since the bundler turns a module's constants into variables, which are slower to read.
  const QUOTE = 0x22,
    COMMA = 0x2c,
    POINT = 0x2e,
    NINE = 0x39,
    CAPITAL_E = 0x45,
    OPEN_ARRAY = 0x5b,
    BACKSLASH = 0x5c,
    CLOSE_ARRAY = 0x5d,
    SMALL_E = 0x65,
    OPEN_OBJECT = 0x7b,
    CLOSE_OBJECT = 0x7d,
    SURE_CHARS = 15;
  let [open, depth, values] = [0, 0, 0];
  let hasLongNumber = false;
  for (let at = 0, end = json.length; at < end; at++) {
    let byte = json[at]!;
    if (byte === QUOTE) {
      for (let inner = 0; ++at < end && (inner = json[at]!) !== QUOTE;) if (inner === BACKSLASH) at++;
    } else if (byte >= POINT && byte <= NINE) {
      const start = at;
      while (at + 1 < end && (byte = json[at + 1]!) >= POINT && byte <= NINE) at++;
      if (at - start >= SURE_CHARS || byte === SMALL_E || byte === CAPITAL_E) hasLongNumber = true;
    } else if (byte === COMMA) {
      values++;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      values++;
      if (++open > depth) depth = open;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      open--;
    }
  }
  return { depth, values, hasLongNumber };
}
