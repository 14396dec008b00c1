interface Props {
  label: string;
  options: readonly string[];
  value: string;
  onChoose(this: void, option: string): void;
}

export function Choice({ label, options, value, onChoose }: Props) {
  return (
    <div class="choice" role="group" aria-label={label}>
      {options.map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChoose(option)}>
          {option}
        </button>
      ))}
    </div>
  );
}
