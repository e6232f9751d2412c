// The load on each tier of a fabric's links over time.

const fabricBox = (surface) => ({ left: 62, top: 8, width: surface.width - 62, height: 160 });

function paintTierLoads(context, surface, loads, time) {
  const box = fabricBox(surface);
  const xOf = (at) => box.left + (Math.min(at, time) / time) * box.width;
  const yOf = (share) => box.top + (1 - Math.min(share, 1)) * box.height;
  paintTimeAxis(context, surface, box, 0, time, surface.height - 8);
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    context.fillStyle = surface.colour("line");
    context.fillRect(box.left, Math.round(yOf(share)), box.width, 1);
    context.fillStyle = surface.colour("muted");
    const label = `${100 * share}%`;
    context.fillText(label, box.left - 8 - context.measureText(label).width, yOf(share));
  }
  loads.forEach(({ interval_ns: interval, utilisation }, tier) => {
    context.beginPath();
    utilisation.forEach((share, i) => {
      context.lineTo(xOf(i * interval), yOf(share));
      context.lineTo(xOf((i + 1) * interval), yOf(share));
    });
    context.lineWidth = 1.5;
    context.strokeStyle = surface.colour(seriesColour(tier));
    context.stroke();
  });
}

function fabricCard({ fabric, tier_loads: loads, simulation }) {
  if (!fabric) return false;
  const time = simulation.step_time_ns || 1;
  const surface = new Surface(
    "Link load by tier over time",
    () => fabricBox(surface).height + 38,
    (context) => paintTierLoads(context, surface, loads, time),
  );
  surface.canvas.id = "fabric";
  const detailsAt = (share) => {
    const shareOf = (load) => load.utilisation[Math.floor((share * time) / load.interval_ns)] ?? 0;
    return {
      title: `At ${formatTime(share * time)}`,
      rows: loads.map((load) => [load.tier, formatShare(shareOf(load))]),
    };
  };
  withTimeCursor(surface, () => fabricBox(surface), detailsAt);
  return card(
    `Links of ${fabric.name}`,
    legend(loads.map((load, tier) => ({ label: load.tier, colour: seriesColour(tier) }))),
    surface.element,
    table(
      "lrrrr",
      ["tier", "links", "bytes", "mean use", "busiest link"],
      fabric.tiers.map((tier) => [
        tier.tier,
        formatCount(tier.links),
        formatBytes(tier.bytes),
        formatShare(tier.utilisation),
        formatShare(tier.highest_utilisation),
      ]),
    ),
    note(
      `Sharing these links costs the critical path ${formatTime(fabric.sharing_ns)}.`,
      "Each line is the mean over a tier's links, with each transfer's bytes spread evenly over its time.",
    ),
  );
}
