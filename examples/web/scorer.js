// Runs a Hiniku bundle of the "flow" layout, such as the default model, in a browser or in Node.
// docs/bundle.md specifies each step.

import { Tokenizer } from "@huggingface/tokenizers";
import { InferenceSession, Tensor } from "onnxruntime-web/wasm";

const FORMAT_VERSION = 1;
const CHARACTERS_PER_TOKEN = 6;
const SPACE = "[\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]+";
const LATIN = /[A-Za-z\u00c0-\u024f\u1e00-\u1eff]+/gu;
const JAPANESE = /[\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\u{20000}-\u{3ffff}]+/gu;
const OTHER = /[\u0370-\u1cff\u1f00-\u1fff\u2c00-\u2dff\ua000-\ud7ff]{2,}/gu;

// Limits count code points, where JavaScript's strings count UTF-16 units.
const firstCharacters = (text, count) => [...text.slice(0, 2 * count)].slice(0, count).join("");
const squeeze = (text) => text.split(new RegExp(SPACE)).filter(Boolean).join(" ");

function clean(text, cleaning) {
  text = firstCharacters(text.replace(new RegExp(`^${SPACE}`), ""), cleaning.max_characters);
  text = text.replace(new RegExp(cleaning.invisible, "gu"), "").normalize("NFKC");
  for (const [curly, straight] of Object.entries(cleaning.quotes)) {
    text = text.replaceAll(curly, straight);
  }
  text = squeeze(text);
  for (const [clue, pattern, replacement] of cleaning.rules) {
    if (text.includes(clue)) {
      text = text.replace(new RegExp(pattern, "giu"), replacement.replace("\\1", "$$1"));
    }
  }
  return squeeze(text);
}

function languageOf(text) {
  const count = (script) => [...(text.match(script) ?? []).join("")].length;
  const [latin, japanese] = [count(LATIN), 3 * count(JAPANESE)];
  if (count(OTHER) > latin + japanese) return "other";
  return japanese && japanese >= latin ? "ja" : "en";
}

/** `read(name)` gives the bytes of one file of the bundle. */
export async function loadScorer(read) {
  const json = async (name) => JSON.parse(new TextDecoder().decode(await read(name)));
  const { format_version, cleaning, reading, calibration } = await json("hiniku.json");
  if (format_version !== FORMAT_VERSION || reading.layout !== "flow" || reading.identities) {
    throw new Error("this example runs flow bundles of format 1, without author vectors");
  }
  const { pieces, post_tokens, max_ancestors, reads_topic } = reading;
  const tokenizer = new Tokenizer(await json(pieces.file), {});
  const encoder = await InferenceSession.create(await read("encoder.onnx"));
  const head = await InferenceSession.create(await read("head.onnx"));

  function tokenIds(text) {
    const start = firstCharacters(text, post_tokens * CHARACTERS_PER_TOKEN);
    const own = tokenizer.encode(start, { add_special_tokens: false }).ids.slice(0, post_tokens);
    return [...pieces.first, ...own, ...pieces.last];
  }

  async function encode(text) {
    const ids = BigInt64Array.from(tokenIds(text), BigInt);
    const row = (values) => new Tensor("int64", values, [1, values.length]);
    const { vector } = await encoder.run({ text_ids: row(ids), text_mask: row(ids.map(() => 1n)) });
    return vector.data;
  }

  async function score({ text, chain = [], topic = null }) {
    const post = clean(text, cleaning);
    const language = calibration[languageOf(post)];
    if (!post || !language) return { score: null, sarcastic: null };

    const ancestors = chain.map((ancestor) => clean(ancestor, cleaning)).filter(Boolean);
    const root = reads_topic && clean(topic ?? "", cleaning);
    const upwards = [post, ...ancestors.reverse().slice(0, max_ancestors), ...(root ? [root] : [])];
    const vectors = [];
    for (const each of upwards) vectors.push(await encode(each));

    // The mean of no vectors is zeros, which is how the head is told that context is absent.
    const mean = (some) => {
      const values = vectors[0].map((_, at) => some.reduce((sum, v) => sum + v[at] / some.length, 0));
      return new Tensor("float32", values, [1, values.length]);
    };
    const { logit } = await head.run({
      post: mean(vectors.slice(0, 1)),
      parent: mean(vectors.slice(1, 2)),
      earlier: mean(vectors.slice(2)),
    });
    const probability = 1 / (1 + Math.exp(-(language.scale * logit.data[0] + language.shift)));
    return { score: probability, sarcastic: probability >= language.high_precision };
  }

  return { score, tokenIds, clean: (text) => clean(text, cleaning) };
}
