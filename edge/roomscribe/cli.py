"""The `roomscribe` command. Each subcommand imports what it needs, so that `--help` is instant."""

from __future__ import annotations

import argparse
import contextlib
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path

from roomscribe import __version__
from roomscribe.errors import InputError
from roomscribe.fleet import cli as fleet_cli
from roomscribe.updates import command as model

# The matrices are small: more threads only spin. BLAS and OpenCV read these when they are loaded.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)

_NOT_SETTINGS = ("command", "config", "fall", "by", "withdraw", "keep_consent")

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    for name in _THREAD_LIMITS:
        os.environ.setdefault(name, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        status: int = arguments.command(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _complain(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:  # of the output: files that we read raise InputError
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit's own flush fails again
        return 128 + signal.SIGPIPE if isinstance(error, BrokenPipeError) else _complain(error)
    return status


def _complain(error: Exception) -> int:
    for line in str(error).splitlines():
        print(f"roomscribe: {line}", file=sys.stderr)
    return 1


def _describe(arguments: argparse.Namespace) -> int:
    with _importing():
        from roomscribe.bundle import STARTER, Bundle
        from roomscribe.config import load_settings
        from roomscribe.events import Event
        from roomscribe.pipeline import Pipeline
        from roomscribe.tools.describe import describe, readable

    logging.basicConfig(level=logging.WARNING, format="roomscribe: %(message)s")
    language = load_settings(None, {"language": arguments.language, "unit": "describe"}).language
    pipeline = Pipeline(Bundle.read(arguments.bundle or STARTER), language=language)
    status = 0
    for recording in arguments.recordings:
        count = 0
        try:
            for count, description in enumerate(describe(pipeline, recording, arguments.whole), 1):
                if arguments.json:
                    print(Event.stamp(description, "describe", datetime.now(timezone.utc)).model_dump_json())
                else:
                    print(f"{recording}\n" * (count == 1) + readable(description))
            if not (count or arguments.json) and pipeline.state.describing:
                print(f"{recording}\n  no action was seen")
        except InputError as error:
            sys.stdout.flush()
            status = _complain(error)
    return status


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """Modules are no garbage. Searching them costs a seventh of the start, and later 30 ms in a frame."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _run(arguments: argparse.Namespace) -> int:
    with _importing():
        from roomscribe.config import load_settings

        settings = load_settings(arguments.config, _flags(arguments))

        from roomscribe.bundle import Bundle
        from roomscribe.daemon import Daemon
        from roomscribe.sources.opening import open_source

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    source = open_source(settings.source, settings.camera)
    with Daemon(settings, Bundle.read(settings.bundle), source) as daemon:
        daemon.stop_on_signals()
        log.info("unit %s, source %s, state folder %s", settings.unit, settings.source, settings.state_folder)
        log.info("status page: %s", daemon.url)
        daemon.run()
    log.info("stopped")
    return 0


def _record(arguments: argparse.Namespace) -> int:
    from roomscribe.config import load_settings
    from roomscribe.tools.record import record

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    flags = {key: vars(arguments)[key] for key in ("source", "bundle", "unit", "state_dir")}
    settings = load_settings(arguments.config, flags)
    motion, installed = arguments.motion.strip(), arguments.bundle is None
    record(settings, arguments.output, arguments.seconds, motion, arguments.subject, installed=installed)
    return 0


def _consent(arguments: argparse.Namespace) -> int:
    from roomscribe.config import load_settings
    from roomscribe.privacy.consent import ConsentFile

    settings = load_settings(arguments.config, _flags(arguments))
    file = ConsentFile(settings.state_folder, settings.unit)
    if arguments.withdraw:
        file.withdraw()
    elif arguments.by:
        file.give(arguments.by)
    where = f"for unit {settings.unit} in {settings.state_folder}"
    if consent := file.read():
        print(f"Consent {where} was recorded on {consent.time.astimezone():%Y-%m-%d %H:%M}: {consent.by}")
    else:
        print(f"No consent is recorded {where}, so a live camera stays off.")
    return 0


def _erase(arguments: argparse.Namespace) -> int:
    from roomscribe.config import load_settings
    from roomscribe.tools.erase import erase

    erase(load_settings(arguments.config, _flags(arguments)), arguments.keep_consent)
    return 0


def _doctor(arguments: argparse.Namespace) -> int:
    from roomscribe.doctor.examination import doctor

    return doctor(arguments.config, _flags(arguments))


def _name(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise argparse.ArgumentTypeError("must say who recorded the consent, or where its form is kept")
    return text.strip()


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if float(text) > 0:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")


def _demo(arguments: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that an early stop also cleans up
    from roomscribe.tools.demo import demo

    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s")
    demo(_flags(arguments), arguments.fall)
    return 0


def _flags(arguments: argparse.Namespace) -> dict[str, object]:
    """The flags that were given, by the key of the setting that each overrides."""
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    return {key: value for key, value in given.items() if key not in _NOT_SETTINGS}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roomscribe", description="Says in sentences what happens in a room."
    )
    parser.add_argument("--version", action="version", version=f"roomscribe {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: object, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        subparser.set_defaults(command=command)
        return subparser

    demo = add("demo", _demo, "try it: a simulated resident, the real daemon, a broker and the status page")
    describe = add("describe", _describe, "print what happens in recordings")
    run = add("run", _run, "run the daemon: events over MQTT, and the status page")
    record = add("record", _record, "save the skeletons that a camera sees, for training; never an image")
    consent = add("consent", _consent, "record, withdraw or show consent to the live camera on this unit")
    erase = add("erase", _erase, "erase a resident's history, outbox, retained topics and consent")
    doctor = add("doctor", _doctor, "check this unit, and say how to mend what is wrong")
    fleet_cli.add_commands(add, _seconds)

    for subparser, meaning in (
        (demo, "the models (default: the starter)"),
        (describe, "the models (default: the starter)"),
        (run, "the models, unless one is installed (default: the settings', or the starter)"),
        (record, "the models (default: the installed one, or the settings')"),
    ):
        subparser.add_argument("--bundle", type=Path, metavar="B", help=meaning)
    for subparser in (run, doctor, record, consent, erase):
        flag = subparser.add_argument
        flag("--config", type=Path, metavar="F", help="a TOML settings file, which flags override")
        flag("--unit", metavar="NAME", help="the room's name in topics (default: the host name)")
        flag("--state-dir", metavar="D", help="the state folder (default: ~/.local/state/roomscribe/UNIT)")
    for subparser in (demo, describe, run):
        subparser.add_argument("--language", metavar="CODE", help="of sentences: en (the default) or de")

    describe.add_argument(
        "recordings", nargs="+", metavar="RECORDING", help=".npz, .csv, .mkv, or a frame folder"
    )
    describe.add_argument("--json", action="store_true", help="one CloudEvents event a line")
    describe.add_argument("--whole", action="store_true", help="take each recording as one action")

    flag = record.add_argument
    flag("-o", "--output", type=Path, required=True, metavar="FOLDER", help="a data set, new or to add to")
    flag("--source", default="kinect", metavar="S", help="kinect (the default), .mkv, or a frame folder")
    flag("--seconds", type=_seconds, default=float("inf"), metavar="N", help="default: until Ctrl-C")
    flag("--motion", default="", metavar="NAME", help="label all of it as this motion")
    flag("--subject", default="", metavar="CODE", help="who does it, for that label")

    either = consent.add_mutually_exclusive_group().add_argument
    either(
        "--by", type=_name, metavar="TEXT", help="record it: who does so, or where the signed form is kept"
    )
    either("--withdraw", action="store_true", help="remove the record, which switches the camera off")

    erase.add_argument("--broker", dest="broker.url", metavar="URL", help="as for run")
    erase.add_argument("--keep-consent", action="store_true", help="the same resident stays in the room")

    demo.add_argument(
        "--fall", action="store_true", help="the simulated resident soon falls, and is down a minute"
    )
    for subparser, source, broker in (
        (
            run,
            "kinect, a recording, or none to only deliver stored events (the default)",
            "mqtt://127.0.0.1:1883",
        ),
        (demo, "a recording, in place of the simulated resident", "an embedded one"),
    ):
        flag = subparser.add_argument
        flag("--source", metavar="S", help=source)
        flag(
            "--speed", type=float, metavar="X", help="times real time; 0 is as fast as possible (default: 1)"
        )
        flag("--broker", dest="broker.url", metavar="URL", help=f"mqtts:// or mqtt:// (default: {broker})")
        flag("--http", dest="http.listen", metavar="HOST:PORT", help="the page (default: 127.0.0.1:8080)")
    model.add_parser(commands)
    # Not `watch` or `fleet`: with the unit's own login they would push its daemon off the broker.
    for subparser in (run, doctor, record, consent, erase, commands.choices["model"]):
        subparser.set_defaults(config=os.environ.get("ROOMSCRIBE_CONFIG") or None)
    return parser
