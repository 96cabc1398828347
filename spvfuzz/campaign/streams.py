"""Streams: a language and the routes that its cases take, cut to what those routes can do."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec.structs import replace as changed

from spvfuzz.campaign.settings import Adaptable, Settings, StreamSettings
from spvfuzz.campaign.sources import SOURCES, languages_for
from spvfuzz.errors import InputError, SetupError
from spvfuzz.generate.features import FEATURES, SPIRV_VERSIONS, Profile
from spvfuzz.judge import validity
from spvfuzz.judge.routes import ON_DEMAND, Route, bare, choose_routes, parse_route, through
from spvfuzz.kernel.tree import Dialect
from spvfuzz.toolchain import find
from spvfuzz.tools import jobs, samples
from spvfuzz.tools.base import Form, Job
from spvfuzz.tools.driver import Driver
from spvfuzz.tools.llvm_tool import LlvmTool
from spvfuzz.tools.opencl import OpenCL
from spvfuzz.tools.tool import Tool
from spvfuzz.tools.toolbox import Toolbox

_EVERY_DRIVER = "drivers"
# Bodies in one compile, until packing.py has measured better.
_PACKING = {"spirv-opt": 8, "pocl": 8, "intel": 8, "rusticl": 1, "clspv": 1, "mlir": 1}
_USUAL_PACKING = 4
_NEED_NO_LINKING = ("spirv-val", "spirv-opt")
# What a driver must claim for a feature to be generated: any one of the names.
_NEEDS = {
    "fp16": ("cl_khr_fp16",),
    "fp64": ("cl_khr_fp64",),
    "bit-int": (),
    "subgroups": ("cl_khr_subgroups", "__opencl_c_subgroups"),
    "generic-pointers": ("__opencl_c_generic_address_space",),
    "program-scope-variables": ("__opencl_c_program_scope_global_variables",),
    "work-group-functions": ("__opencl_c_work_group_collective_functions",),
    "atomic-orders": ("__opencl_c_atomic_order_seq_cst",),
}
_MODULES_NEED = {
    "spec-initialisers": _NEEDS["program-scope-variables"],
    "bit-fields": ("cl_khr_extended_bit_ops",),
    "no-wrap": ("cl_khr_spirv_no_integer_wrap_decoration",),
}


@dataclass(frozen=True)
class Stream:
    language: Dialect | str  # or a key of SOURCES
    routes: tuple[Route, ...]
    tools: tuple[Tool, ...]
    profile: Profile
    share: float
    bodies: int  # in one compile, at first
    most_bodies: int | None
    adapt: tuple[Adaptable, ...]

    @cached_property
    def key(self) -> str:
        return " ".join([self.language, *map(str, self.routes)])

    @cached_property
    def specs(self) -> list[str]:
        return sorted({spec for route in self.routes for spec in route.specs})


def _sample(language: Dialect) -> Job:
    if language is Dialect.VULKAN:
        return samples.vulkan_job()
    return samples.job(Form.SOURCE if language is Dialect.OPENCL_C else Form.SPIRV)


def _tools_on(toolbox: Toolbox, route: Route, language: Dialect) -> list[Tool] | None:
    """None if the route cannot take the language."""
    job = _sample(language)
    tools = toolbox.chain(route.specs, job.input.form)
    for tool in tools or ():
        if tool.refusal(job):
            return None
        if tool.writes(job.input.form) is not job.input.form:
            break
    return tools


def _within_environment(profile: Profile, language: Dialect, env: str) -> Profile | None:
    if not env.startswith("spv") and env.startswith("vulkan") != (language is Dialect.VULKAN):
        return None
    newest = validity.newest_version(env) if env.startswith("vulkan") else jobs.spirv_version(env)
    profile = replace(profile, spirv_versions=tuple(version for version in SPIRV_VERSIONS if version <= newest))
    if env.startswith("opencl1"):
        later = {name for name, feature in FEATURES.items() if feature.opencl_c > (1, 2)}
        profile = replace(profile, c_versions=((1, 2),), without=profile.without | later)
    return profile


def _within_claims(profile: Profile, language: Dialect, driver: Driver) -> Profile:
    claims = driver.capabilities
    needs = _NEEDS if language is Dialect.OPENCL_C else _NEEDS | _MODULES_NEED
    return replace(
        profile,
        without=profile.without | {feature for feature, names in needs.items() if not claims.has(names)},
        c_versions=tuple(version for version in profile.c_versions if version in claims.c_versions),
        spirv_versions=tuple(version for version in profile.spirv_versions if version in claims.spirv_versions),
        address_bits=(claims.address_bits,),
        max_work_group_size=min(profile.max_work_group_size, claims.max_work_group_size),
    )


def _source_stream(toolbox: Toolbox, wish: StreamSettings) -> Stream | None:
    source = SOURCES[wish.language.lower()]
    suited = filter(source.suits, map(parse_route, wish.routes))
    chains = [(route, chain) for route in suited if (chain := _tools_on(toolbox, route, source.like))]
    chains = [(route, chain) for route, chain in chains if all(map(source.fits, chain))]
    routes, tools = tuple(route for route, _ in chains), tuple(tool for _, chain in chains for tool in chain)
    return Stream(wish.language.lower(), routes, tools, Profile(), wish.share, 1, 1, wish.adapt) if routes else None


def _stream(toolbox: Toolbox, wish: StreamSettings, target_env: str | None) -> Stream | None:
    if wish.language.lower() in SOURCES:
        return _source_stream(toolbox, wish)
    language = Dialect(wish.language.lower())
    profile: Profile | None = Profile(without=frozenset(wish.without), weights=wish.weights)
    if profile and target_env:
        profile = _within_environment(profile, language, target_env)
    if profile is None:
        return None
    chains = [(route, _tools_on(toolbox, route, language)) for route in map(parse_route, wish.routes)]
    routes = tuple(route for route, chain in chains if chain is not None)
    tools = tuple(tool for _, chain in chains for tool in chain or ())
    if language is Dialect.OPENCL_C:  # a saved C file cannot say that it is meant for 32 bits
        profile = replace(profile, address_bits=(64,))
    profile = replace(profile, linked=any(tool.name not in _NEED_NO_LINKING for tool in tools))
    for tool in tools:
        profile = _within_claims(profile, language, tool) if isinstance(tool, OpenCL) else tool.narrow(profile)
    packing = [_PACKING.get(tool.name, _USUAL_PACKING) for tool in tools]
    bodies = wish.bodies or min(packing, default=_USUAL_PACKING)
    return Stream(language, routes, tools, profile, wish.share, bodies, wish.bodies, wish.adapt) if routes else None


def _each_driver(toolbox: Toolbox, wishes: Sequence[StreamSettings]) -> Iterator[StreamSettings]:
    """The route `drivers` stands for a stream to each installed driver."""
    for wish in wishes:
        if named := tuple(route for route in wish.routes if route != _EVERY_DRIVER):
            yield changed(wish, routes=named)
        for name in toolbox.installed() if _EVERY_DRIVER in wish.routes else ():
            if issubclass(toolbox.kind(name), Driver):
                yield changed(wish, routes=(name,))


def _at_hand(toolbox: Toolbox, settings: Settings) -> Settings:
    """Without the streams that are only for tools that are installed, where one is not."""

    def can_run(wish: StreamSettings) -> bool:
        names = {bare(spec) for route in wish.routes for spec in parse_route(route).specs}
        return names <= {*ON_DEMAND, *map(bare, toolbox.installed())}

    return changed(settings, streams=tuple(wish for wish in settings.streams if not wish.if_installed or can_run(wish)))


def _through_own_builds(
    toolbox: Toolbox, builds: Iterable[str], wishes: Sequence[StreamSettings]
) -> Iterator[StreamSettings]:
    """For each build, the campaign's routes through its tool, or if there are none, those that `run` would take."""
    for build in builds:
        routes = [through([build], [parse_route(text).specs for text in wish.routes]) for wish in wishes]
        for wish, found in zip(wishes, routes, strict=True):
            if found:
                yield changed(wish, routes=tuple(map(",".join, found)))
        for language in () if any(routes) else languages_for([]):
            like = SOURCES[language].like if language in SOURCES else Dialect(language)
            for route in choose_routes(toolbox, _sample(like).case, (), {}):
                if build in route.specs:
                    yield StreamSettings(language, (str(route),))


def plan(toolbox: Toolbox, settings: Settings, routes: Sequence[str], target_env: str | None) -> list[Stream]:
    """Installs and checks every tool that the campaign will need."""
    settings = _at_hand(toolbox, settings)
    if routes:
        languages = languages_for([wish.language.lower() for wish in settings.streams])
        wishes = [StreamSettings(language, (route,)) for route in routes for language in languages]
    else:
        wishes = list(_each_driver(toolbox, settings.streams))
        if builds := toolbox.overrides or (() if wishes else toolbox.defined):
            wishes = list(_through_own_builds(toolbox, builds, wishes))
    found = filter(None, (_stream(toolbox, wish, target_env) for wish in wishes))
    streams = list({stream.key: stream for stream in found}.values())
    taken = {str(route) for stream in streams for route in stream.routes}
    written = [route for wish in settings.streams for route in wish.routes if route != _EVERY_DRIVER]
    for route in routes or (() if toolbox.overrides or target_env else written):
        if str(parse_route(route)) not in taken:
            raise InputError(f"the route {route} fits none of the cases that this campaign generates")
    if not streams:
        raise InputError("no route of this campaign fits the tools and the target environment")
    _prepare_helpers(toolbox, streams, target_env)
    return streams


def _prepare_helpers(toolbox: Toolbox, streams: Sequence[Stream], target_env: str | None) -> None:
    """The tools that judging needs, so that nothing is installed once the clock runs."""
    job = samples.job(Form.SPIRV)
    validity.objection(toolbox, job.input.data, job.case, target_env or job.target_env, job.limits)
    for stream in streams:
        tools = list(stream.tools)
        if any(Form.SOURCE in tool.forms for tool in tools):
            front_end = toolbox.front_end
            with suppress(SetupError):  # only triage reads its bitcode
                _ = front_end.disassembler
        elif any(isinstance(tool, OpenCL) for tool in tools):
            tools.append(toolbox.stock("llvm-spirv"))
        for tool in tools:
            if isinstance(tool, LlvmTool) and Form.LLVM in tool.forms.values():
                _ = tool.disassembler
    # A campaign that runs kernels at all also gets a Vulkan device, for its findings' commands to run on.
    on_driver = any(isinstance(tool, Driver) for stream in streams for tool in stream.tools)
    if on_driver and any(stream.language is Dialect.VULKAN for stream in streams):
        with suppress(SetupError):
            find.find("lavapipe")
