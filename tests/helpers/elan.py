"""ELAN's rules for a file, and editing one as ELAN does. Nothing here uses the product's code."""

from itertools import pairwise
from xml.etree import ElementTree

ELEMENT_ORDER = [
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE"),
    *("CONSTRAINT", "CONTROLLED_VOCABULARY", "LEXICON_REF", "REF_LINK_SET", "EXTERNAL_REF"),
]
ENDS = "TIME_SLOT_REF1", "TIME_SLOT_REF2"


class ElanFile:
    def __init__(self, path):
        self.tree = ElementTree.parse(path)
        self.root = self.tree.getroot()
        self.slots = {slot.get("TIME_SLOT_ID"): slot for slot in self.root.iter("TIME_SLOT")}
        self.tiers = {tier.get("TIER_ID"): tier for tier in self.root.iter("TIER")}

    def annotations(self, tier):
        return self.tiers[tier].findall("ANNOTATION/*")

    def span(self, annotation):
        """In ms, or None if a slot has no time."""
        values = [self.slots[annotation.get(end)].get("TIME_VALUE") for end in ENDS]
        return None if None in values else tuple(map(int, values))

    def timed(self, tier):
        return [(*self.span(own), own[0].text) for own in self.annotations(tier)]

    def texts(self, tier):
        return [own[0].text for own in self.annotations(tier)]

    def type_of(self, tier):
        name = self.tiers[tier].get("LINGUISTIC_TYPE_REF")
        return self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{name}']")

    def nesting(self, tier):
        return self.tiers[tier].get("PARENT_REF"), self.type_of(tier).get("CONSTRAINTS")

    def retime(self, tier, k, start_ms=0, end_ms=0):
        """Move an annotation's edges by so much. Whatever shares its slots goes along."""
        for end, by_ms in zip(ENDS, (start_ms, end_ms), strict=True):
            slot = self.slots[self.annotations(tier)[k].get(end)]
            slot.set("TIME_VALUE", str(int(slot.get("TIME_VALUE")) + by_ms))

    def respell(self, tier, k, text):
        self.annotations(tier)[k][0].text = text

    def retime_all(self, change):
        for slot in self.slots.values():
            slot.set("TIME_VALUE", str(change(int(slot.get("TIME_VALUE")))))

    def save(self, path):
        path.parent.mkdir(exist_ok=True)
        self.tree.write(path, "utf-8", xml_declaration=True)

    def faults(self):
        """What breaks the schema's order and keys, or the constraint of a tier of ours."""
        tags = [child.tag for child in self.root]
        if tags != sorted(tags, key=ELEMENT_ORDER.index):
            yield "elements are out of order"
        ids = [own.get("ANNOTATION_ID") for own in self.root.iterfind("TIER/ANNOTATION/*")]
        ids += [slot.get("TIME_SLOT_ID") for slot in self.root.iter("TIME_SLOT")]
        if len({*ids}) < len(ids) or len(self.tiers) < tags.count("TIER"):
            yield "an id is repeated"
        for own in self.root.iter("REF_ANNOTATION"):
            if own.get("ANNOTATION_REF") not in ids:
                yield "a reference leads nowhere"
        for name, tier in self.tiers.items():
            if tier.get("PARENT_REF", name) not in self.tiers:
                yield f"{name}: no such parent"
            elif name.startswith("unwritten-"):
                yield from (f"{name}: {fault}" for fault in self._tier_faults(name))

    def _tier_faults(self, name):
        parent, constraint = self.nesting(name)
        annotations = self.annotations(name)
        is_timed = constraint != "Symbolic_Association"
        declared = [own.get("STEREOTYPE") for own in self.root.iter("CONSTRAINT")]
        if bool(parent) != bool(constraint) or constraint not in [None, *declared]:
            yield "its type does not fit its place"
        if (self.type_of(name).get("TIME_ALIGNABLE") == "true") != is_timed or any(
            (own.tag == "ALIGNABLE_ANNOTATION") != is_timed for own in annotations
        ):
            yield "its annotations do not fit its type"
        if not is_timed:
            parents = [own.get("ANNOTATION_REF") for own in annotations]
            possible = {own.get("ANNOTATION_ID") for own in self.annotations(parent)}
            if len({*parents}) < len(parents) or not {*parents} <= possible:
                yield "not one to one with its parent"
            return
        spans = sorted(map(self.span, annotations))
        if any(a >= b for a, b in spans) or any(a[1] > b[0] for a, b in pairwise(spans)):
            yield "annotations are empty or overlap"
        if parent and self.type_of(parent).get("TIME_ALIGNABLE") == "false":
            yield "timed under a symbolic tier"
        elif constraint == "Included_In":
            rooms = [*filter(None, map(self.span, self.annotations(parent)))]
            if not all(any(a <= start and end <= b for a, b in rooms) for start, end in spans):
                yield "an annotation lies outside its parent"
        elif constraint == "Time_Subdivision":
            following = {own.get(ENDS[0]): own.get(ENDS[1]) for own in annotations}
            for whole in self.annotations(parent):
                slot = first = whole.get(ENDS[0])
                while slot in following and slot != whole.get(ENDS[1]):
                    slot = following.pop(slot)
                if slot not in (first, whole.get(ENDS[1])):
                    yield "parts do not fill their parent"
            if following:
                yield "parts have no parent"
