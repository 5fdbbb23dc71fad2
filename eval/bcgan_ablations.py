"""accelerate launch eval/bcgan_ablations.py --data DATA --out FOLDER: `bc-gan ablate`, on any devices."""

from bc_gan.cli_evaluation import Ablate
from gan_kit.command_line import run_command

if __name__ == "__main__":
    run_command(Ablate)
