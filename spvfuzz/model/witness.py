"""Shows one execution: as text, and as a graph in SVG."""

from collections.abc import Iterator
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, tostring

from spvfuzz.model.check import Answer, Execution, signed
from spvfuzz.model.events import SETS, Event
from spvfuzz.model.graph import Graph
from spvfuzz.model.terms import Sampler, resolve

_QUIET = {"R", "W", "M", "F", "IW", "A", "ATOM", "CBAR", "SC0", "SC1"}
_COLOURS = {"po": "#888888", "rf": "#c0392b", "co": "#1f4e9c", "fr": "#d98200", "sw": "#1e8449", "race": "#b000b0"}
_ENDINGS = {"spinning": "spins", "cut": "reaches the loop bound", "undefined": "is undefined"}
_BOX, _PITCH = (250, 28), (330, 70)


class Witness:
    def __init__(self, answer: Answer, execution: Execution) -> None:
        self._program, self._execution, self._state = answer.program, execution, execution.state
        graph = Graph(answer.program, self._state.events)
        valuation = graph.valuation(self._state.rf, self._state.co)
        self._names = {event: "init" if event.thread < 0 else f"e{at}" for at, event in enumerate(graph.events)}
        sw = answer.model.definitions.get("sw")
        pairs = graph.algebra.pairs(valuation(sw)) if sw and not sw.is_set else []
        self._synchronised = [(graph.events[a], graph.events[b]) for a, b in pairs]
        self._chosen = Sampler.example(self._state.samples)

    def _describe(self, event: Event) -> str:
        tags = " ".join(tag.lower() for tag in SETS if tag in event.tags - _QUIET and event.thread >= 0)
        if not event.location:
            return f"{'barrier' if event.instance else 'fence' if 'UB' not in event.tags else ''} {tags}".strip()
        value = resolve(resolve(event.value, self._state.values), self._chosen)
        number = signed(value, self._program.sizes[event.location]) if isinstance(value, int) else "?"
        return f"{'R' if 'R' in event.tags else 'W'} {self._program.name(event.location)}={number} {tags}".strip()

    def _heading(self, thread: int) -> str:
        device, group, _ = self._program.threads[thread].place
        return f"P{thread} (work-group {group}{f', device {device}' * bool(device)})"

    def text(self) -> str:
        state, names, lines = self._state, self._names, []
        for thread, events in enumerate(state.events):
            ending = state.ending(thread)
            how = _ENDINGS.get(ending.how) if ending else "waits at a barrier"
            lines += [self._heading(thread)] * bool(events or how)
            for event in events:
                notes = [f"reads {names[state.rf[event]]}"] if event in state.rf else []
                notes += [
                    f"synchronises with {names[a]}" for a, b in self._synchronised if b is event and not b.instance
                ]
                lines.append(f"  {names[event]:>4}  {self._describe(event):40}  {', '.join(notes)}".rstrip())
            lines += [f"        and then {how}"] * bool(how)
        for location, order in state.co.items():
            if len(order) > 2:
                lines.append(f"order of {self._program.name(location)}: {' < '.join(names[each] for each in order)}")
        if self._execution.flag:
            racing = " and ".join(names[event] for event in self._execution.racing)
            lines.append(f"{self._execution.flag}: {racing}".removesuffix(": "))
        return "\n".join(lines)

    def _edges(self) -> Iterator[tuple[str, Event, Event]]:
        state = self._state
        yield from (("po", *pair) for events in state.events for pair in pairwise(events))
        yield from (("co", *pair) for order in state.co.values() for pair in pairwise(order))
        for read, write in state.rf.items():
            assert read.location
            yield "rf", write, read
            yield from (
                ("fr", read, b) for a, b in pairwise(state.co[read.location]) if a is write and b.partner is not read
            )
        yield from (("sw", a, b) for a, b in self._synchronised if not a.instance or a.thread + 1 == b.thread)
        if self._execution.racing:
            yield "race", self._execution.racing[0], self._execution.racing[1]

    def svg(self) -> str:
        """A column for the initial writes, and one for each thread."""
        state, (width, height) = self._state, _BOX
        columns = {"initially": [order[0] for order in state.co.values()]}
        columns |= {self._heading(thread): list(events) for thread, events in enumerate(state.events) if events}
        size = len(columns) * _PITCH[0], (max(map(len, columns.values())) + 1) * _PITCH[1]
        root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(size[0]), height=str(size[1]))
        root.set("style", "font: 12px sans-serif; text-anchor: middle; background: white")

        def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
            element = SubElement(parent, tag, {name.replace("_", "-"): str(each) for name, each in attributes.items()})
            element.text = text
            return element

        for name, colour in _COLOURS.items():
            marker = add(root, "marker", id=name, viewBox="0 0 8 8", refX=8, refY=4, markerWidth=7, orient="auto")
            add(marker, "path", d="M0 0L8 4L0 8z", fill=colour)
            marker.set("markerHeight", "7")
        centres: dict[Event, tuple[float, float]] = {}
        for column, (heading, events) in enumerate(columns.items()):
            x = (column + 0.5) * _PITCH[0]
            add(root, "text", heading, x=x, y=24, font_weight="bold")
            centres |= {event: (x, (row + 1) * _PITCH[1]) for row, event in enumerate(events)}
        for name, a, b in self._edges():
            (x1, y1), (x2, y2) = centres[a], centres[b]
            bend = 6 * list(_COLOURS).index(name)  # keeps parallel edges apart
            if name == "po":
                y1, y2 = y1 + height / 2, y2 - height / 2
                middle = x1 + 10, (y1 + y2) / 2
            else:
                x1, x2 = x1 + width / 2 * (1 if x2 >= x1 else -1), x2 + width / 2 * (-1 if x2 > x1 else 1)
                middle = (x1 + x2) / 2 + (30 + bend) * (x1 == x2), (y1 + y2) / 2 + 3 * bend - 40
            path = f"M{x1} {y1}L{x2} {y2}" if name == "po" else f"M{x1} {y1}Q{middle[0]} {middle[1]} {x2} {y2}"
            add(root, "path", d=path, fill="none", stroke=_COLOURS[name], marker_end=f"url(#{name})")
            x, y = (x1 + x2) / 4 + middle[0] / 2, (y1 + y2) / 4 + middle[1] / 2
            add(root, "text", name, x=x + 8 * (name == "po"), y=y, fill=_COLOURS[name])
        for event, (x, y) in centres.items():
            add(
                root,
                "rect",
                x=x - width / 2,
                y=y - height / 2,
                width=width,
                height=height,
                rx=6,
                fill="#f4f4f4",
                stroke="#444444",
            )
            add(root, "text", f"{self._names[event]}: {self._describe(event)}", x=x, y=y + 4)
        return tostring(root, "unicode") + "\n"
