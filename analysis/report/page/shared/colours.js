// Which colour of the style sheet each thing has, so that it has the same one in every chart.

const NAMED_COLOURS = new Map(
  Object.entries({
    forward: "blue",
    backward: "green",
    weight_gradient: "mint",
    recompute: "violet",
    communication: "orange",
    "no pass": "slate",
    matmul: "blue",
    attention: "teal",
    convolution: "indigo",
    embedding: "brown",
    norm: "lime",
    softmax: "sky",
    dropout: "olive",
    elementwise: "green",
    loss: "indigo",
    routing: "olive",
    optimizer: "violet",
    other: "slate",
    compute: "blue",
    host: "slate",
    delay: "faint",
    idle: "faint",
    all_reduce: "red",
    all_gather: "orange",
    reduce_scatter: "yellow",
    all_to_all: "pink",
    send: "brown",
    recv: "brown",
    weights: "blue",
    gradients: "green",
    activations: "yellow",
    cache: "teal",
  }),
);
const SERIES_COLOURS = ["orange", "violet", "teal", "pink", "lime", "sky", "brown", "slate"];

const colourOf = (name) => NAMED_COLOURS.get(name) ?? "red";
const seriesColour = (index) => SERIES_COLOURS[Math.min(index, SERIES_COLOURS.length - 1)];
const cssColour = (colour) => `var(--${colour})`;
