// The demo: charts, a time picker, a weather card and a todo list. Delete this folder to remove it.
import type { Feature } from "../feature";
import { barChart, pieChart } from "./charts";
import { scheduleTime } from "./meeting";
import { todoCanvas } from "./SharedTodos";
import { drawWeather } from "./weather";
import "./cards.css";
import "./todos.css";

export default {
  tools: [pieChart, barChart, scheduleTime],
  suggestions: [
    { icon: "chart", prompt: "Chart revenue by region" },
    { icon: "list", prompt: "Add three tasks" },
    { icon: "calendar", prompt: "Schedule a meeting" },
  ],
  canvas: todoCanvas,
  drawWidget: drawWeather,
} satisfies Feature;
