import type { ReactNode } from "react";
import { z } from "zod";
import { Icon } from "../../ui/Icon";

const weatherSchema = z.object({
  type: z.literal("weather"),
  location: z.string(),
  temperature: z.number(),
  unit: z.string().default("C"),
  condition: z.string(),
  humidity: z.number().optional(),
  wind_kph: z.number().optional(),
});

/** The card for a tool's weather widget, or `undefined` for any other value. */
export function drawWeather(widget: unknown): ReactNode {
  const weather = weatherSchema.safeParse(widget).data;
  if (!weather) return undefined;
  const { location, temperature, unit, condition, humidity, wind_kph: wind } = weather;
  return (
    <section className="card tool-card weather" aria-label={`Weather in ${location}`}>
      <Icon name={/sun|clear/i.test(condition) ? "sun" : "cloud"} />
      <div>
        <h3>{location}</h3>
        <p>{condition}</p>
        <p className="muted">
          {[humidity !== undefined && `Humidity ${humidity}%`, wind !== undefined && `Wind ${wind} km/h`]
            .filter(Boolean)
            .join(" · ")}
        </p>
      </div>
      <strong>
        {temperature}°{unit}
      </strong>
    </section>
  );
}
