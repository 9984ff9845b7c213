"""Watching live cameras.

In each camera's `worker`: `stream_reader` (packets) -> `frame_scheduler` (frames) -> `session` (tracks) -> a report.
In the `service`: reports -> `ingest`, which updates `health` and `tracks`, calls `alerting` and `storage`, and
returns `events`. Recorded video goes from the worker's `recorder` to the service's `archive`.
"""
