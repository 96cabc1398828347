"""Workers that differ from one another, and from the coordinator."""

from spvfuzz.campaign.outpost import _Remote
from spvfuzz.campaign.parcels import Parcel
from spvfuzz.campaign.performer import Performer
from spvfuzz.campaign.pool import Offer, Pool, Site
from spvfuzz.campaign.request import Request
from spvfuzz.campaign.settings import load_settings
from spvfuzz.campaign.tasks import Batch, Checked, Finished, Hit, Origin, Triage
from spvfuzz.cases import files
from spvfuzz.generate.cases import generate
from spvfuzz.tools import gpu


class Desk(Pool):
    def __init__(self, **offers):
        super().__init__()
        self.sent, self.events = [], []
        for name, offer in offers.items():
            self._join(Site(name, 1, offer, 1))

    def _send(self, site, task):
        self.sent.append((site.name, task))

    def _receive(self, timeout):
        return self.events

    def close(self):
        pass


def performer(folder, *routes):
    return Performer(Request(routes=routes), load_settings("quick"), folder, partly=True)


def test_a_task_waits_for_the_worker_that_has_its_tools(tmp_path):
    able = performer(tmp_path, "spirv-opt", "some-gpu").offer
    assert [stream.specs for stream in able.streams] == [["spirv-opt"]] * 2 and "some-gpu" in able.lacks[0]
    pool = Desk(bare=Offer((), {}), able=able)
    batch = Batch(able.streams[0].key, (), 0)
    triage = Triage(Hit("aa", "spirv-opt", False, Origin(), *able.tools, {}, None), True, None)
    assert pool.openings() == {stream.key for stream in able.streams}
    pool.start(batch)
    assert not pool.openings() and not pool.can_triage(triage.hit)
    pool.start(triage)
    assert pool.sent == [("able", batch)]
    pool.events = [(pool.sites["able"], batch, Finished())]
    assert list(pool.reports(0)) == [(batch, Finished())] and pool.sent[1:] == [("able", triage)]


def test_a_corpus_file_that_the_worker_lacks_travels_with_its_task(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "tower", gpu.tower)
    origin = Origin(str(tmp_path / "elsewhere" / "case.spvasm"))
    text = files.render(generate("spirv-kernel", 1).case).encode()
    reports = _Remote(performer(tmp_path, "spirv-val"))(Parcel(Batch(None, (origin,), 0), 1000, {origin.file: text}))
    assert [(one.origin, one.routes) for one in reports if isinstance(one, Checked)] == [(origin, ("spirv-val",))]
