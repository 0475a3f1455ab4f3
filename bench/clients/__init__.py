"""Programs that the harness starts, a process for each client. The baselines' do not import Earmark."""
